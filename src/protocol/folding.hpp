#pragma once

#include <array>
#include <atomic>

#include "support/units.hpp"

// What the ranks share for folding memory and for SMPI's annotations: a file that holds a FoldingState, and then the
// block that annotated memory maps onto. Only a rank that uses either opens it.
namespace tutti::protocol {

// Holds the file's descriptor.
inline constexpr const char* folding_variable = "TUTTI_FOLDING";
// Takes the place of malloc, and is preloaded only if there is a threshold.
inline constexpr const char* folding_allocator = "libtutti_fold.so";

struct FoldingSettings {
  Bytes threshold = 0;  // allocations from this size up are folded; 0 for none
  Bytes block_bytes = MiB;
  bool folds_annotated = true;
  double flops_per_cpu_second = 1;  // of this machine
};

struct FoldingTotals {
  std::atomic<Count> allocations;
  std::atomic<Bytes> bytes;  // the most that each process has had folded at once, added up
};

// The timed turns of one sampled loop, in this machine's seconds.
struct LoopFigures {
  std::atomic<std::uint64_t> key;        // 0 while unused
  std::atomic<std::uint32_t> is_in_use;  // a futex: whoever has set it may time a turn, and use the rest
  Count turns;
  Seconds sum;
  double sum_of_squares;
};

struct FoldingState {
  std::uint64_t signature;
  FoldingSettings settings;
  FoldingTotals totals;
  std::array<LoopFigures, 1024> global_loops;
};

inline constexpr std::uint64_t folding_signature = 0x666f6c64'00000000 + sizeof(FoldingState);
inline constexpr Bytes shared_block_offset = 64 * KiB;
static_assert(sizeof(FoldingState) <= shared_block_offset);

}  // namespace tutti::protocol
