// The reader of recordings may throw InputError and nothing else. Checksums would stop almost any mutation of a whole
// file, so the input is also tried as each kind of block, inside a file that is otherwise sound.

#include "record/file/encoding.hpp"
#include "record/file/envelope.hpp"
#include "record/file/recording.hpp"
#include "support/error.hpp"

namespace tutti::record {
namespace {

enum class Role : std::uint8_t { file, contents, directory, chunk, records };

BlockFile file_with(Role role, const std::string& input) {
  BlockFile file = BlockFile::temporary();
  if (role == Role::file) return file.append(input), std::move(file);
  begin_recording(file);
  const Extent chunk = file.append_block(role == Role::chunk ? input : encode(Chunk{input}));
  const Directory sound{{chunk}, std::vector<Origin>(100)};
  const Extent directory = file.append_block(role == Role::directory ? input : encode(sound));
  end_recording(file,
                role == Role::contents ? decode<Contents>(input) : Contents{.ranks = {{0, directory}, {0, directory}}});
  return file;
}

void read_through(const Recording& recording) {
  for (Rank rank = 0; rank < recording.ranks(); ++rank) {
    for (RankReader reader(recording, rank); reader.next().verb != Verb::finalize;) continue;
  }
}

}  // namespace
}  // namespace tutti::record

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tutti::record;
  for (const Role role : {Role::file, Role::contents, Role::directory, Role::chunk, Role::records}) {
    try {
      read_through(Recording(file_with(role, {data, data + size})));
    } catch (const tutti::InputError&) {
    }
  }
  return 0;
}
