#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collective/collective.hpp"
#include "report/diagnosis.hpp"

namespace tutti::report {

// Calls of one collective that ran the same algorithm, on like communicators, at sizes within one power of two.
struct CallGroup {
  Collective collective = Collective::barrier;
  std::string algorithm;  // a SPEC
  std::string fallback;   // what was passed over and why; empty if nothing was
  Rank ranks = 0;
  Rank ranks_per_node = 0;   // on the fullest node
  std::int64_t calls = 0;    // each counted once, not once per rank
  Bytes bytes = 0;           // over all calls, of the size that --bytes means; the mean block where blocks differ
  Seconds rank_seconds = 0;  // spent inside them, summed over the ranks

  Bytes mean_bytes() const { return calls > 0 ? bytes / calls : 0; }
};

// Calls of a collective that runs as plain sends and receives: among neighbours, or between two groups.
struct DirectCalls {
  std::int64_t calls = 0;
  Bytes bytes = 0;
  Seconds rank_seconds = 0;
};

// How the ranks' computation was measured.
struct MeasuredComputation {
  Seconds measured = 0;    // this machine's CPU time, summed over the ranks
  Seconds discounted = 0;  // of that, as noise
  Seconds cold = 0;        // of the rest, what ran while the caches held other ranks' data
  int fewest_threads = 0;  // that computed at once in a rank
  int most_threads = 0;
  Seconds stolen = 0;  // from this machine's cores by its host, during the run
};

// Memory that was mapped onto a small block, which spoils its contents.
struct FoldedMemory {
  Bytes threshold = 0;  // of --fold-memory; 0 if only annotations asked for it
  Count allocations = 0;
  Bytes bytes = 0;  // the most that each rank had at once, added up
};

// What a program's collectives did, in simulation or on real MPI.
struct Profile {
  Rank ranks = 0;
  std::string selector;
  std::optional<Seconds> simulated_seconds;
  std::optional<MeasuredComputation> computation;
  std::optional<FoldedMemory> folded_memory;
  std::vector<CallGroup> groups;
  std::map<std::string, DirectCalls> direct;  // by the name of the collective
  bool is_partial = false;                    // the run failed or was stopped
  std::optional<Diagnosis> diagnosis;

  // Merges the calls into their group.
  void add(const CallGroup& calls);
};

// The groups of one collective and algorithm.
struct AlgorithmUse {
  Collective collective;
  std::string algorithm;
  std::int64_t calls = 0;
  Bytes bytes = 0;
  Seconds seconds = 0;            // of the average rank, so that they add up to no more than the run
  std::vector<CallGroup> groups;  // by size
};

// By collective, then by size.
std::vector<AlgorithmUse> uses_of(const Profile& profile);

// A line on threads and noise and any warning, or nothing if no computation was measured.
std::string computation_note(const Profile& profile);

// A line on folded memory, or nothing if folding was not used.
std::string folding_note(const Profile& profile);

// A table for a terminal, with any fallbacks below it. Beyond `most_rows`, it leaves out those of least time.
std::string profile_table(const Profile& profile, std::size_t most_rows = std::numeric_limits<std::size_t>::max());

}  // namespace tutti::report
