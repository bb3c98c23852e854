#pragma once

#include "platform/platform.hpp"

namespace tutti::inline platform {

// A host's turn to take ranks.
struct HostfileEntry {
  static constexpr std::int64_t all_cores = -1;

  std::string host;
  std::int64_t slots = 1;
  std::size_t line = 0;
};

struct Hostfile {
  std::string name;
  std::vector<HostfileEntry> entries;  // in the order of the ranks; never empty
  bool gives_slots = false;            // by numbers, or by repeating a name
  bool is_node_list = false;           // Slurm's, which gives no slots
};

// Reads the hostfiles of Slurm, PBS, LSF, Grid Engine, Open MPI and Hydra. Throws InputError.
Hostfile read_hostfile(std::string_view text, const std::string& file);

// Before a list of Slurm's that is given in place of a hostfile's path.
inline constexpr std::string_view node_list_mark = "nodelist:";

// From a path, or from such a list. Throws InputError.
Hostfile load_hostfile(const std::string& given);

}  // namespace tutti::inline platform
