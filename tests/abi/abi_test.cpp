#include <filesystem>
#include <map>
#include <sstream>

#include "harness/harness.hpp"

namespace tutti::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string built(const std::string& name) { return build_path("tests/abi/" + name); }

Outcome run_on_three(std::vector<std::string> words) {
  words.insert(words.begin(), {"run", "-np", "3", "--ppn", "3", "--compute", "off"});
  return run_tutti(words);
}

void expect_sum(const std::vector<std::string>& words, const std::string& abi) {
  const std::map<std::string, std::string> names = {{"mpich", "MPICH"}, {"openmpi", "Open MPI"}, {"standard", "MPI 5"}};
  const Outcome outcome = run_on_three(words);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("sum 6 from Tutti"), HasSubstr("interface of " + names.at(abi))));
}

void expect_refusal(const std::vector<std::string>& words, const std::string& library, const std::string& advice) {
  const Outcome outcome = run_on_three(words);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(library), HasSubstr(advice)));
}

void expect_conformance(const std::string& program) {
  const Outcome outcome = run_tutti({"run", "-np", "4", "--ppn", "2", "--compute", "off", program});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("collectives: passed"), Not(HasSubstr("FAILED"))));
  EXPECT_THAT(run_tutti({"run", "-np", "2", program, "threads"}).out, HasSubstr("threads: passed"));
}

class EachAbi : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(program)) GTEST_SKIP() << "this MPI is not installed";
  }

  const std::string program = built("sum_" + GetParam());
  const std::string module = built("libmodule_" + GetParam() + ".so");
};

TEST_P(EachAbi, IsToldFromTheProgram) { expect_sum({program}, GetParam()); }
TEST_P(EachAbi, IsFoundBehindAScript) { expect_sum({"sh", "-c", "ls >/dev/null && " + program}, GetParam()); }
TEST_P(EachAbi, IsFoundWhenLoadedLate) { expect_sum({built("module_opener"), module}, GetParam()); }
TEST_P(EachAbi, CanBeNamed) { expect_sum({"--abi", GetParam(), built("module_opener"), module}, GetParam()); }

TEST_P(EachAbi, IsFoundWithoutRunningAnythingTwice) {
  EXPECT_THAT(run_tutti({"run", "-np", "1", built("module_opener"), module}).out,
              ::testing::StartsWith("opening\nsum"));
}

TEST_P(EachAbi, SharesAJobWithAnother) {
  const Outcome outcome = run_tutti({"run", "-np", "1", program, ":", built("sum_mpich"), ":", built("sum_standard")});
  EXPECT_THAT(outcome.out, HasSubstr("sum 6 from Tutti")) << outcome.err;
}

INSTANTIATE_TEST_SUITE_P(Abi, EachAbi, ::testing::Values("mpich", "openmpi", "standard"),
                         [](const auto& info) { return info.param; });

TEST(Abi, RealLibraryThatAScriptFindsIsReplaced) {
  expect_sum({"env", "-u", "LD_LIBRARY_PATH", built("sum_mpich")}, "mpich");
}

TEST(Abi, LibraryUnderAnotherNameIsReplaced) {
  expect_sum({built("sum_renamed")}, "mpich");
  expect_sum({"--abi", "mpich", built("sum_renamed")}, "mpich");
}

TEST(Abi, LibraryUnderAnotherNameNeedsTheOptionIfLoadedLate) {
  expect_refusal({built("module_opener"), built("libmodule_renamed.so")}, "librenamed_mpi.so", "--abi");
  expect_sum({"--abi", "MPICH", built("module_opener"), built("libmodule_renamed.so")}, "mpich");
}

TEST(Abi, UnknownOneIsRefusedByName) {
  expect_refusal({built("sum_unknown")}, "libunknown_mpi.so", "whose ABI is not");
  expect_refusal({"--abi", "lam", built("sum_mpich")}, "lam", "openmpi");
}

TEST(Standard, PassesConformance) { expect_conformance(built("conformance_standard")); }

#ifdef OPENMPI_LIBRARY
TEST(OpenMpi, PassesConformance) { expect_conformance(build_path("tests/native/conformance_openmpi")); }

TEST(OpenMpi, ProgramOverridesAWrongOption) { expect_sum({"--abi", "mpich", built("sum_openmpi")}, "openmpi"); }

TEST(OpenMpi, ModuleIsRefusedUnderAWrongOption) {
  expect_refusal({"--abi", "mpich", built("module_opener"), built("libmodule_openmpi.so")}, "libmpi.so.40",
                 "another ABI");
}

TEST(OpenMpi, FortranWorksThroughEachBinding) {
  for (const std::string name : {"callbacks", "conversions", "windows", "spawning"}) {
    const Outcome outcome = run_on_three({built("fortran_" + name)});
    EXPECT_EQ(outcome.status, 0) << name << '\n' << outcome.err;
    EXPECT_THAT(outcome.err, Not(HasSubstr("STOP"))) << name;
  }
}

// The sizes, by name.
std::map<std::string, std::string> exports_of(const std::vector<std::string>& libraries) {
  std::map<std::string, std::string> sizes;
  for (const std::string& library : libraries) {
    std::istringstream listing(run_command({"nm", "-DP", "--defined-only", "--without-symbol-versions", library}).out);
    for (std::string line; std::getline(listing, line);)
      sizes[line.substr(0, line.find(' '))] = line.substr(line.rfind(' '));
  }
  return sizes;
}

TEST(OpenMpi, ExportsEachFunctionAndEachHandleWithItsSize) {
  auto ours = exports_of(
      {build_path("lib/tutti/libtutti_run_openmpi.so"), build_path("lib/tutti/libtutti_openmpi_forwarders.so")});
  int handles = 0;
  for (const auto& [name, size] : exports_of({OPENMPI_LIBRARY})) {
    if (name.starts_with("PMPI") || name.starts_with("OMPI_C_")) {
      EXPECT_TRUE(ours.contains(name)) << name;
    } else if (name.starts_with("ompi_mpi_") && ours.contains(name)) {
      EXPECT_EQ(ours[name], size) << name;
      ++handles;
    }
  }
  EXPECT_GT(handles, 90);
}
#endif

}  // namespace
}  // namespace tutti::testing
