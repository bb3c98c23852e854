#include <filesystem>

#include "harness/harness.hpp"
#include "support/files.hpp"
#include "support/lazy.hpp"
#include "support/parallel.hpp"
#include "support/quantity.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace tutti::testing {
namespace {

TEST(Sizes, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_bytes("4096"), 4096);
  EXPECT_EQ(parse_bytes(" 64 kib "), 65536);
  EXPECT_EQ(parse_bytes("1.5MiB"), 1572864);
  EXPECT_EQ(parse_bytes("64kB"), 64000);
  EXPECT_EQ(parse_byte_list("0..4,100,1KiB..3KiB"), (std::vector<Bytes>{0, 1, 2, 4, 100, 1024, 2048}));
  for (const char* bad : {"", "-1", "0.5", "nan", "inf", "4 cows", "1e30", "8..4", "1,000", "4,096KiB"}) {
    EXPECT_THROW(parse_byte_list(bad), InputError) << bad;
  }
}

TEST(Sizes, ExactFormIsReadBack) {
  for (const Bytes bytes : {Bytes{0}, Bytes{1023}, KiB, 3 * MiB, MiB + 1, 5 * GiB}) {
    EXPECT_EQ(parse_bytes(exact_bytes(bytes)), bytes);
  }
}

TEST(LazyValues, AreMadeOnceForAllThreadsAndCopies) {
  std::atomic<int> made = 0;
  const Lazy<int> original([&] { return 6 + ++made; });
  Lazy<int> copy = original;
  EXPECT_EQ(made, 0);
  parallel_for(8, [&](std::size_t /*index*/) { EXPECT_EQ(original.get(), 7); });
  ++copy.edit();
  EXPECT_EQ(copy.get(), 8);
  EXPECT_EQ(original.get(), 7);
  EXPECT_EQ(made, 1);
}

TEST(Files, ReadingDropsTheByteOrderMarkAndNamesEachFault) {
  const TemporaryFolder folder;
  EXPECT_EQ(read_text_file(folder.write("marked", "\xEF\xBB\xBFtext"), "hostfile"), "text");
  EXPECT_EQ(read_text_file(folder.write("mixed", "a\rb\r\nc\n\r"), "hostfile"), "a\nb\nc\n\n");
  EXPECT_THAT([&] { read_text_file(folder.path("absent"), "hostfile"); }, refuses_with("No such file"));
  EXPECT_THAT([&] { read_text_file(folder.path(""), "hostfile"); }, refuses_with("Is a directory"));
  EXPECT_THAT([&] { read_text_file(folder.write("wide", {"a\0b\0", 4}), "hostfile"); }, refuses_with("UTF-8"));
  EXPECT_THAT([&] { read_text_file(folder.write("long", "12345"), "hostfile", 4); }, refuses_with("limit of 4"));
}

TEST(Files, WritingThroughALinkKeepsTheLink) {
  const TemporaryFolder folder;
  std::filesystem::create_symlink(folder.write("target", "old"), folder.path("link"));
  write_file(folder.path("link"), "new");
  EXPECT_EQ(read_text_file(folder.path("target"), "file"), "new");
  EXPECT_THAT([&] { write_file(folder.path("absent/file"), ""); }, refuses_with("cannot write"));
}

TEST(Errors, SuggestTheNearestName) {
  EXPECT_EQ(unknown_name("tree", "binomal", {"binary", "binomial"}),
            "unknown tree 'binomal'; did you mean 'binomial'?");
  EXPECT_EQ(unknown_name("tree", "oak", {"binary", "chain"}), "unknown tree 'oak'; choose from binary, chain");
}

TEST(Text, PartsKeepEmptyPiecesAndFieldsDropThem) {
  EXPECT_THAT(trimmed_parts(" 4 .. ..8", ".."), ::testing::ElementsAre("4", "", "8"));
  EXPECT_THAT(split_fields(" a, ;b ,", ",;"), ::testing::ElementsAre("a", "b"));
}

TEST(Text, YesAndNoHaveManySpellings) {
  for (const char* yes : {"YES", " on ", "true", "enabled", "1"}) EXPECT_TRUE(parse_yes_no(yes)) << yes;
  for (const char* no : {"No", "off", "false", "disabled", "0"}) EXPECT_FALSE(parse_yes_no(no)) << no;
  EXPECT_THAT([] { parse_yes_no("maybe"); }, refuses_with("neither yes nor no"));
}

TEST(Table, AlignsColumns) {
  Table table({"name", ">size"});
  table.add_row({"a long one", "8"});
  EXPECT_EQ(table.text(), "name        size\na long one     8\n");
}

TEST(Parallel, DoesEachItemOnceAndPassesFailuresOn) {
  std::vector<int> visits(1000);
  parallel_for(visits.size(), [&](std::size_t index) { ++visits[index]; });
  EXPECT_THAT(visits, ::testing::Each(1));
  EXPECT_THROW(parallel_for(10, [](std::size_t) { throw InputError("no"); }), InputError);
}

}  // namespace
}  // namespace tutti::testing
