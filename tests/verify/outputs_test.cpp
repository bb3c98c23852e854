// What every command promises about the files that it writes.
#include <filesystem>

#include "harness/harness.hpp"
#include "support/files.hpp"

namespace tutti::testing {
namespace {

using ::testing::HasSubstr;

class Outputs : public ::testing::Test {
 protected:
  // In the folder, with `tutti` on the path.
  Outcome shell(const std::string& script) const {
    return run_command(
        {"bash", "-c", R"(cd "$0" && PATH="$1:$PATH" && )" + script, folder_.path(""), build_path("bin")});
  }
  std::string text_of(const std::string& name) const { return read_text_file(folder_.path(name), "file"); }

  TemporaryFolder folder_;
};

TEST_F(Outputs, AFailedWriteOfStandardOutputIsAFailure) {
  for (const std::string command :
       {"--help", "--version", "tune --help", "list", "rules", "bench allreduce -np 4", "bench allreduce -np 4 --json",
        "explain bcast -np 4", "verify barrier --quick", "tune barrier -np 4", "platform infiniband --source"}) {
    // The last is a pipe whose reader has gone.
    for (const std::string& script : {"tutti " + command + " >/dev/full", "tutti " + command + " >&-",
                                      "exec 3> >(:); wait $!; tutti " + command + " >&3"}) {
      const Outcome outcome = shell(script);
      EXPECT_EQ(outcome.status, 1) << script;
      EXPECT_THAT(outcome.err, HasSubstr("tutti: cannot write")) << script;
    }
  }
}

TEST_F(Outputs, NoneReplacesAnInputOrAnotherOutput) {
  const std::string rules = "version = 1\n[bcast]\nuse = \"binomial\"\n";
  folder_.write("r.toml", rules);
  folder_.write("above.toml", "version = 1\nbase = \"r.toml\"\n");
  folder_.write("m.csv", "collective,algorithm,ranks,ranks_per_node,bytes,seconds\nbcast,binomial,4,1,8,1e-5\n");
  ASSERT_EQ(
      shell("tutti platform ethernet --source >p.toml; ln -s r.toml soft; ln r.toml hard; ln -s new ahead").status, 0);
  const std::string before = text_of("p.toml") + text_of("m.csv");
  for (const std::string command :
       {"tune barrier -np 4 --selector r.toml -o r.toml", "tune barrier -np 4 --selector r.toml -o soft",
        "tune barrier -np 4 --selector r.toml --report hard", "tune barrier -np 4 --selector above.toml -o r.toml",
        "tune barrier -np 4 --platform p.toml -o ./p.toml", "tune barrier -np 4 -o new --report ahead",
        "tune barrier -np 4 -o r.toml >>r.toml", "tune --measurements m.csv -o m.csv",
        "calibrate --measurements m.csv --platform p.toml -o p.toml", "calibrate --measurements m.csv -o m.csv",
        "calibrate --measurements m.csv --selector r.toml -o hard", "measure --like m.csv -o m.csv"}) {
    const Outcome outcome = shell("tutti " + command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr("name another file")) << command;
  }
  EXPECT_EQ(text_of("r.toml"), rules);
  EXPECT_EQ(text_of("p.toml") + text_of("m.csv"), before);
  EXPECT_FALSE(std::filesystem::exists(folder_.path("new")));
}

TEST_F(Outputs, StandardOutputKeepsAllThatIsSentToIt) {
  EXPECT_EQ(shell("tutti tune barrier -np 4 -o /dev/stdout >log").status, 0);
  EXPECT_THAT(text_of("log"), AllOf(HasSubstr("version = 1"), HasSubstr("To use the rules")));
}

}  // namespace
}  // namespace tutti::testing
