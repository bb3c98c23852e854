#include "world/program.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/error.hpp"

namespace tutti {
namespace {

// True for static programs, and for the shared objects that smpicc makes. Scripts are not ELF files at all.
bool is_elf_without_loader(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  ElfW(Ehdr) head{};
  file.read(reinterpret_cast<char*>(&head), sizeof head);
  if (!file || std::memcmp(head.e_ident, ELFMAG, SELFMAG) != 0) return false;
  file.seekg(static_cast<std::streamoff>(head.e_phoff));
  ElfW(Phdr) segment{};
  for (int i = 0; i < head.e_phnum && file.read(reinterpret_cast<char*>(&segment), sizeof segment); ++i) {
    if (segment.p_type == PT_INTERP) return false;
  }
  return true;
}

// 0 if the file is absent or says "max".
std::int64_t number_in_file(const std::string& path) {
  std::int64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

}  // namespace

std::string locate_program(const std::string& name) {
  std::vector<std::string> folders;
  const char* search_path = std::getenv("PATH");
  if (name.find('/') == std::string::npos && search_path != nullptr) folders = absl::StrSplit(search_path, ':');
  std::string path = name.find('/') == std::string::npos ? "./" + name : name;
  std::error_code ignored;
  for (const std::string& folder : folders) {
    const std::string candidate = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (!std::filesystem::is_regular_file(candidate, ignored) || access(candidate.c_str(), X_OK) != 0) continue;
    path = candidate;
    break;
  }
  if (!std::filesystem::exists(path, ignored))
    throw InputError(fmt::format("cannot run '{}': there is no such program", name));
  if (!std::filesystem::is_regular_file(path, ignored) || access(path.c_str(), X_OK) != 0) {
    throw InputError(fmt::format("cannot run '{}': it is not an executable file", name));
  }
  if (is_elf_without_loader(path)) {
    throw InputError(
        fmt::format("cannot run '{}': it is linked statically or built with smpicc; build it with mpicc.mpich", name));
  }
  return path;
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
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    for (std::filesystem::path group = "/sys/fs/cgroup" + line.substr(3); group != "/sys/fs";
         group = group.parent_path()) {
      check(number_in_file(group / "pids.max"), number_in_file(group / "pids.current"), "the cgroup's pids.max");
    }
  }
  constexpr Bytes least_per_rank = 200 * KiB;  // with the kernel's own share
  check(static_cast<Bytes>((machine.totalram + machine.totalswap) * machine.mem_unit) / least_per_rank, 0,
        "this machine's memory");
}

}  // namespace tutti
