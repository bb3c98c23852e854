#include "world/processes/program.hpp"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <memory>

#include "support/error.hpp"
#include "support/executable.hpp"
#include "world/payloads/shared_file.hpp"

namespace tutti::world {
namespace {

// 0 if the file is absent or says "max".
std::int64_t number_in_file(const std::string& path) {
  std::int64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

// The folders of this process's cgroup and of those above it.
std::vector<std::filesystem::path> own_cgroups() {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    for (std::filesystem::path group = "/sys/fs/cgroup" + line.substr(3); group != "/sys/fs";
         group = group.parent_path())
      folders.push_back(group);
  }
  return folders;
}

}  // namespace

std::string locate_program(const std::string& name) {
  std::string path = find_executable(name);
  if (is_elf_without_loader(path)) {
    throw InputError(
        fmt::format("cannot run '{}': it is linked statically or built with smpicc; build it with mpicc", name));
  }
  return path;
}

void locate(protocol::Application& application) {
  namespace fs = std::filesystem;
  std::string& name = application.words[0];
  if (application.origin.empty() && application.folder.empty()) return void(name = locate_program(name));
  const fs::path origin = fs::current_path() / application.origin;
  const fs::path folder = origin / application.folder;
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored) || access(folder.c_str(), X_OK) != 0)
    throw InputError(fmt::format("cannot run '{}' in '{}': there is no such folder", name, application.folder));
  application.folder = folder;

  std::vector<std::string> places = absl::StrSplit(application.search_path, ':', absl::SkipEmpty());
  const char* const system_path = std::getenv("PATH");
  if (name.find('/') != std::string::npos) {
    places.insert(places.begin(), ".");
  } else if (system_path != nullptr) {
    for (const absl::string_view place : absl::StrSplit(system_path, ':')) places.emplace_back(place);
  }
  places.emplace_back(".");
  for (const std::string& place : places) {
    for (const fs::path& base : {folder, origin}) {
      const fs::path file = (place == "." ? base : base / place) / name;
      if (fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0)
        return void(name = locate_program(file));
    }
  }
  const bool exists = !name.empty() && (fs::exists(folder / name, ignored) || fs::exists(origin / name, ignored));
  throw InputError(
      fmt::format("cannot run '{}': {}", name, exists ? "it is not an executable file" : "there is no such program"));
}

const abi::Abi* abi_of_executable(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.number(), ELF_C_READ_MMAP, nullptr), elf_end);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr head{};
    if (gelf_getshdr(section, &head) == nullptr || head.sh_type != SHT_DYNAMIC) continue;
    GElf_Dyn entry{};
    for (int i = 0; gelf_getdyn(elf_getdata(section, nullptr), i, &entry) != nullptr; ++i) {
      const char* needed = entry.d_tag == DT_NEEDED ? elf_strptr(elf.get(), head.sh_link, entry.d_un.d_val) : nullptr;
      if (const abi::Abi* abi = needed != nullptr ? abi::implied_by(needed) : nullptr) return abi;
    }
  }
  return nullptr;
}

void check_process_limits(Rank ranks) {
  const auto check = [&](std::int64_t limit, std::int64_t in_use, std::string_view setting) {
    if (limit <= 0 || ranks + in_use < limit) return;
    throw InputError(
        fmt::format("{} ranks need as many processes, but {} allows only {} more; use fewer ranks, or `tutti bench`, "
                    "which needs none",
                    ranks, setting, std::max<std::int64_t>(0, limit - in_use - 1)));
  };
  struct sysinfo machine {};
  sysinfo(&machine);
  check(number_in_file("/proc/sys/kernel/pid_max"), machine.procs, "kernel.pid_max");
  check(number_in_file("/proc/sys/kernel/threads-max"), machine.procs, "kernel.threads-max");
  rlimit processes{};
  getrlimit(RLIMIT_NPROC, &processes);
  if (getuid() != 0) check(static_cast<std::int64_t>(processes.rlim_cur), 1, "ulimit -u");
  auto memory = static_cast<Bytes>(machine.totalram * machine.mem_unit);
  for (const std::filesystem::path& group : own_cgroups()) {
    check(number_in_file(group / "pids.max"), number_in_file(group / "pids.current"), "the cgroup's pids.max");
    if (const Bytes limit = number_in_file(group / "memory.max"); limit > 0) memory = std::min(memory, limit);
  }
  constexpr Bytes least_per_rank = 200 * KiB;  // with the kernel's own share
  const auto swap = static_cast<Bytes>(machine.totalswap * machine.mem_unit);
  check((memory + swap) / least_per_rank, 0, "this machine's memory");
}

}  // namespace tutti::world
