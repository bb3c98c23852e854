#include "native/driver/launcher.hpp"

#include <absl/strings/numbers.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "abi/abi.hpp"
#include "support/error.hpp"
#include "support/executable.hpp"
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

// A batch script has SLURM_PROCID too, but no step, and the shell of salloc has a step whose number is no int.
bool is_slurm_step() { return first_number_among({"SLURM_STEP_ID", "SLURM_STEPID"}).value_or(-1) >= 0; }

struct Launcher {
  std::string_view program;
  const abi::Abi* abi;
};

// What is the parent of the ranks on a node, and what `mpiexec` is a link to.
constexpr auto launchers = std::to_array<Launcher>({{"orterun", &abi::openmpi},
                                                    {"orted", &abi::openmpi},
                                                    {"prterun", &abi::openmpi},
                                                    {"prte", &abi::openmpi},
                                                    {"prted", &abi::openmpi},
                                                    {"hydra_pmi_proxy", &abi::mpich},
                                                    {"mpiexec.hydra", &abi::mpich},
                                                    {"mpispawn", &abi::mpich}});

const Launcher* launcher_named(const fs::path& program) {
  const auto* found = std::ranges::find(launchers, program.filename().string(), &Launcher::program);
  return found == launchers.end() ? nullptr : found;
}

// The launcher's daemon, which is an ancestor of every rank. Empty under srun.
fs::path launcher_daemon() {
  for (pid_t pid = getppid(); pid > 1;) {
    std::error_code unreadable;
    fs::path program = fs::read_symlink(fmt::format("/proc/{}/exe", pid), unreadable);
    if (launcher_named(program)) return program;
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    pid = 0;
    for (std::string word; pid == 0 && status >> word;) {
      if (word == "PPid:") status >> pid;
    }
  }
  return {};
}

// srun belongs to no library, but a loaded module has put the launcher of one on the path.
fs::path launcher_on_path() {
  try {
    return fs::canonical(find_executable("mpiexec"));
  } catch (const InputError&) {
    return {};
  }
}

// The likelier first.
std::vector<const abi::Abi*> likely_abis(const fs::path& daemon, const fs::path& launcher) {
  const bool by_pmi = first_number_among({"PMI_RANK", "PMI_ID"}).has_value();
  if (std::getenv("OMPI_COMM_WORLD_RANK") != nullptr) return {&abi::openmpi};
  if (by_pmi && (!daemon.empty() || !is_slurm_step())) return {&abi::mpich};
  const Launcher* known = launcher_named(launcher);
  if (by_pmi || (known && known->abi == &abi::mpich)) return {&abi::mpich, &abi::openmpi};
  return {&abi::openmpi, &abi::mpich};
}

// The launcher's own first, then whatever the loader finds, which follows LD_LIBRARY_PATH and so a loaded module.
std::vector<std::string> likely_libraries() {
  const fs::path daemon = launcher_daemon();
  const fs::path launcher = daemon.empty() && is_slurm_step() ? launcher_on_path() : daemon;
  const fs::path prefix = launcher.parent_path().parent_path();
  std::vector<std::string> names;
  for (const abi::Abi* abi : likely_abis(daemon, launcher)) {
    if (abi == &abi::mpich && prefix == "/usr") names.emplace_back(abi->sonames.back());  // Debian's name for its own
    names.insert(names.end(), abi->sonames.begin(), abi->sonames.end());
  }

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
  return first_number_among({"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
}

// A library that does not understand its launcher runs each process as a job of one rank.
void check_launcher(Rank ranks, const std::string& library_name) {
  if (ranks >= launched_ranks().value_or(1)) return;
  throw InputError(fmt::format("{} does not belong to this launcher; give the path of its own with --mpi-library{}",
                               library_name, is_slurm_step() ? ", or give srun the --mpi that it needs" : ""));
}

}  // namespace

std::optional<Rank> launcher_rank() {
  return first_number_among({"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK",
                             "PALS_RANKID", is_slurm_step() ? "SLURM_PROCID" : ""});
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
