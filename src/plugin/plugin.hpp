#pragma once

// All that a plug-in needs to include. Compile it with `tutti plugin SOURCE.cpp -o FILE.so`.

#include <vector>

#include "collective/declarations.hpp"
#include "collective/moves/across_cubes.hpp"
#include "collective/moves/along_trees.hpp"
#include "collective/moves/around_rings.hpp"
#include "collective/moves/rearrange.hpp"
#include "collective/patterns/pairs.hpp"
#include "collective/patterns/ring.hpp"

namespace tutti::plugin {

// The plug-in defines this: its entries for the catalogue. Their texts must be literals, or last as long.
std::vector<Algorithm> algorithms();

}  // namespace tutti::plugin
