#pragma once

#include "select/vendors/mpich/mpich.hpp"
#include "tune/targets/mpich_tree.hpp"

// A selection file replaces MPICH's whole tree, so it must repeat the defaults for everything that is not tuned.
// These are those of MPICH 4.0.2 (Argonne National Laboratory), under names that 5.0 still has. MVAPICH 4 has
// its own for blocking calls on intra-communicators.
namespace tutti::tune {

struct MpichDefaults {
  std::string collective;
  std::vector<MpichLeaf> intra;
  std::vector<MpichLeaf> inter;  // none if the same tree serves both
};

// All 44 collectives, the blocking ones first and in the order of all_collectives.
std::vector<MpichDefaults> mpich_defaults(MpichRelease release);

// The leaf for one of mpich_algorithms().
std::string mpich_leaf_name(Collective collective, const std::string& algorithm);

// The device's tree for one collective, and the leaf in it that hands a whole call to the generic tree.
std::vector<MpichLeaf> mpich_device_defaults(Collective collective, MpichRelease release);
std::string mpich_whole_leaf(Collective collective, MpichRelease release);

}  // namespace tutti::tune
