#pragma once

#include <optional>

#include "tune/targets/coverage.hpp"

// The sets of calls that one rule can name.
namespace tutti::tune {

// One call of a collective, with the ranks in blocks.
struct Probe {
  Job job;
  Bytes bytes = 0;

  auto operator<=>(const Probe&) const = default;
};

// What a rule can ask about a probe. The last three are 0 or 1.
enum class Trait : std::uint8_t { bytes, ranks, ranks_per_node, several_nodes, full_nodes, power_of_two };
inline constexpr std::size_t trait_count = 6;

// One end of one trait's range.
struct Side {
  Trait trait = Trait::bytes;
  bool is_upper = false;
};

// A range of each trait.
class Region {
 public:
  explicit Region(const Probe& probe);
  // All calls between two, of any regularity.
  static Region between(const Probe& least, const Probe& most);

  const Reach& operator[](Trait trait) const { return reach_[static_cast<std::size_t>(trait)]; }
  bool contains(const Region& other) const;
  // By ranks per node, and then by ranks.
  std::vector<Job> jobs() const;
  // In doublings, summed over the traits, between the least ends.
  double distance_to(const Region& other) const;

  // The least region that holds both.
  Region joined(const Region& other) const;
  Region with_sizes_of(const Region& other) const;
  // Moves a side out to the next of `steps` round numbers in a doubling. Nothing if it is at the end of `whole`.
  std::optional<Region> stretched(Side side, std::int64_t steps, const Region& whole) const;
  // This region and a band around it.
  Region surroundings(const Region& whole) const;

  // The two halves of a rule's condition. If `open_ended`, a side that is at the end of `whole` sets no bound.
  Condition of_jobs(const Region& whole, bool open_ended) const;
  Condition of_sizes(const Region& whole, bool open_ended) const;

  bool operator==(const Region& other) const { return contains(other) && other.contains(*this); }

 private:
  Reach& at(Trait trait) { return reach_[static_cast<std::size_t>(trait)]; }

  std::array<Reach, trait_count> reach_;
};

}  // namespace tutti::tune
