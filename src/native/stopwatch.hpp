#pragma once

#include <map>
#include <string>
#include <vector>

#include "collective/collective.hpp"
#include "collective/layout.hpp"

namespace tutti::native {

// One thing to time. Algorithms travel as text, because a backend has its own copy of the catalogue.
struct Trial {
  Collective collective = Collective::barrier;
  Layout layout;  // in blocks; all or part of the job
  Bytes bytes = 0;
  std::string spec;  // Tutti's algorithm with its phases filled in; empty for the library
  // For the library: its own number or name for an algorithm, or empty for its choice.
  std::string vendor;
  std::string forced;
  std::map<std::string, std::int64_t> settings;
};

// The same on every rank.
struct Timing {
  Seconds median = 0;
  Seconds spent = 0;    // on the whole trial
  std::string refusal;  // why it could not be timed; empty if it was
  bool wrong = false;   // the refusal is a wrong result
};

// Times trials on a real MPI job. All ranks make the same calls in the same order.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;

  virtual Rank rank() const = 0;
  virtual Rank launched_ranks() const = 0;
  // The job, with its ranks renumbered node by node, less any by which a node is fuller than the others.
  virtual Layout layout() const = 0;
  virtual std::string library_version() const = 0;
  // The library's own algorithms that can be forced, as "openmpi:4".
  virtual std::vector<std::string> library_algorithms(Collective collective) const = 0;

  // Takes a few calls at least, and more while `budget` lasts.
  virtual Timing time(const Trial& trial, Seconds budget) = 0;
  // MPI_Finalize. It is not left to the destructor, which would wait for ever if one rank alone had failed.
  virtual void finish() = 0;
};

// A backend's `tutti_start_stopwatch`: calls MPI_Init, and gives the caller a new stopwatch.
using StartStopwatch = Stopwatch*();

}  // namespace tutti::native
