#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collective/selector.hpp"

namespace tutti {

using Variables = std::map<std::string, std::string>;

// This process's environment.
Variables environment_variables();

// Everything that a user can say about the choice of algorithms.
struct SelectorSettings {
  std::string selector;             // a built-in name, `native`, or the path of a rule file
  std::vector<std::string> forced;  // "COLLECTIVE=SPEC"
  Variables mca;                    // Open MPI parameters from --mca, which win over the environment's
  Variables environment;            // for I_MPI_ADJUST_*, OMPI_MCA_* and MPIR_CVAR_*
  bool on_real_mpi = false;         // whether `native` can be chosen
};

struct LoadedSelector {
  std::unique_ptr<Selector> selector;
  std::string name;
  std::uint64_t fingerprint = 0;  // equal for settings that give equal rules, in any process
};

// Throws InputError.
LoadedSelector load_selector(const SelectorSettings& settings);

}  // namespace tutti
