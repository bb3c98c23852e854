#pragma once

#include <array>

#include "platform/fabric/cabling.hpp"

// The shapes that topology.conf and topology.yaml both describe. All functions here throw InputError.
namespace tutti::inline platform {

// A switch, a block or a ring.
struct SlurmGroup {
  std::string name;
  std::vector<std::string> nodes;
  std::vector<std::string> switches;
  std::string place;  // its file and line
};

using TorusPoint = std::array<std::int64_t, 3>;

struct SlurmTorus {
  // A box of the torus, which its nodes fill with x varying fastest.
  struct Region {
    TorusPoint anchor{};
    TorusPoint size{};
    std::vector<std::string> nodes;
  };
  std::string name;
  TorusPoint size{};
  std::vector<Region> regions;
  std::string place;
};

// Expands the lists of one file, within a limit for them all.
class ListExpander {
 public:
  std::vector<std::string> operator()(std::string_view list);

 private:
  std::int64_t names_ = 0;
};

Cabling tree_cabling(const std::vector<SlurmGroup>& switches, const std::string& file);
// `sizes` are in nodes, and have passed check_block_sizes().
Cabling block_cabling(std::vector<SlurmGroup> blocks, const std::vector<std::int64_t>& sizes, const std::string& file);
void check_block_sizes(const std::vector<std::int64_t>& sizes);
Cabling ring_cabling(const std::vector<SlurmGroup>& rings, const std::string& file);
Cabling torus_cabling(const std::vector<SlurmTorus>& toruses, const std::string& file);

}  // namespace tutti::inline platform
