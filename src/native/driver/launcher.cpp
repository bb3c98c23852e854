#include "native/driver/launcher.hpp"

#include <absl/strings/numbers.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "abi/abi.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::native {
namespace {

namespace fs = std::filesystem;

std::optional<Rank> first_number_among(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    const char* text = std::getenv(variable);
    if (Rank number = 0; text != nullptr && absl::SimpleAtoi(text, &number)) return number;
  }
  return std::nullopt;
}

// The installation of the launcher's daemon, which is an ancestor of every rank. Empty under srun.
fs::path launcher_prefix() {
  const std::set<std::string> daemons = {"orterun", "orted", "prterun", "prte", "prted", "hydra_pmi_proxy"};
  for (pid_t pid = getppid(); pid > 1;) {
    std::error_code unreadable;
    const fs::path program = fs::read_symlink(fmt::format("/proc/{}/exe", pid), unreadable);
    if (daemons.contains(program.filename())) return program.parent_path().parent_path();
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    pid = 0;
    for (std::string word; pid == 0 && status >> word;) {
      if (word == "PPid:") status >> pid;
    }
  }
  return {};
}

// The launcher's own first, then whatever the loader finds, which follows LD_LIBRARY_PATH and so a loaded module.
std::vector<std::string> likely_libraries() {
  std::vector<std::string> names;
  const fs::path prefix = launcher_prefix();
  const bool by_openmpi = std::getenv("OMPI_COMM_WORLD_RANK") != nullptr;
  const bool by_pmi = !by_openmpi && std::getenv("PMI_RANK") != nullptr;
  for (const abi::Abi* abi : {&abi::openmpi, &abi::mpich}) {
    if (abi == &abi::openmpi ? !by_pmi : !by_openmpi)
      names.insert(names.end(), abi->sonames.begin(), abi->sonames.end());
  }
  if (prefix == "/usr" && by_pmi) std::ranges::rotate(names, names.end() - 1);  // Debian's name for its own MPICH

  std::vector<std::string> paths;
  for (const char* folder : {"lib", "lib64", "lib/release"}) {
    for (const std::string& name : names) {
      if (!prefix.empty() && fs::exists(prefix / folder / name)) paths.push_back(prefix / folder / name);
    }
  }
  return paths.empty() ? names : paths;
}

void* open_mpi_library(const std::string& named) {
  std::string failures;
  for (const std::string& name : named.empty() ? likely_libraries() : std::vector{named}) {
    if (void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_GLOBAL)) return library;
    failures += fmt::format("\n  {}", dlerror());
  }
  throw InputError("cannot load the launcher's MPI library; give its path with --mpi-library" + failures);
}

// A function of the backend for that library.
void* backend_entry(const std::string& library, const char* name) {
  void* mpi = open_mpi_library(library);
  const auto found =
      std::ranges::find_if(abi::all, [&](const abi::Abi* abi) { return dlsym(mpi, abi->marker_symbol); });
  if (found == abi::all.end()) {
    throw InputError(
        "the MPI library has none of Open MPI's, MPICH's and the standard ABI; name another with --mpi-library");
  }
  void* backend = dlopen(installed_library((*found)->native_library).c_str(), RTLD_NOW);
  if (backend == nullptr) throw std::runtime_error(dlerror());
  return dlsym(backend, name);
}

std::optional<Rank> launched_ranks() {
  return first_number_among({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
}

// A library that does not understand its launcher runs each process as a job of one rank.
void check_launcher(Rank ranks, const std::string& library_name) {
  if (ranks >= launched_ranks().value_or(1)) return;
  throw InputError(
      fmt::format("{} does not belong to this launcher; give the path of its own with --mpi-library", library_name));
}

}  // namespace

std::optional<Rank> launcher_rank() {
  // A batch script has SLURM_PROCID too, but no step.
  const char* slurm_rank = std::getenv("SLURM_STEP_ID") ? "SLURM_PROCID" : "";
  return first_number_among({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", slurm_rank});
}

Stopwatch& start_stopwatch(const std::string& library) {
  static Stopwatch* const stopwatch =
      reinterpret_cast<StartStopwatch*>(backend_entry(library, "tutti_start_stopwatch"))();
  check_launcher(stopwatch->launched_ranks(), stopwatch->library_version());
  return *stopwatch;
}

Team& join_team(const std::string& library) {
  if (!launcher_rank() || launched_ranks() == 1) return alone();
  static Team* const team = reinterpret_cast<Team* (*)()>(backend_entry(library, "tutti_join_team"))();
  check_launcher(static_cast<Rank>(team->size()), "the MPI library");
  return *team;
}

}  // namespace tutti::native
