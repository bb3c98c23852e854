#pragma once

#include <vector>

#include "native/backend/mpi.hpp"
#include "native/stopwatch.hpp"

namespace tutti::native {

// A trial that this job cannot run. Every rank finds the same.
struct Untimable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string library_version_text();

// The library's algorithms that a Forcing can switch to, as "openmpi:4".
std::vector<std::string> forcible_algorithms(Collective collective);

// While it lasts, the library runs the trial's algorithm on comm(). It works through MPI's control variables.
class Forcing {
 public:
  // Collective. Throws Untimable.
  Forcing(const Trial& trial, MPI_Comm comm);

  MPI_Comm comm() const { return comm_.get(); }

 private:
  // Puts the old values back.
  struct Changes {
    Changes() = default;
    Changes(const Changes&) = delete;
    Changes& operator=(const Changes&) = delete;
    ~Changes();
    bool set(const std::string& name, int value);
    std::vector<std::pair<std::string, int>> before;
  };

  void force_openmpi(const Trial& trial);
  void force_mpich(const Trial& trial);

  Changes changes_;
  OwnedComm comm_;
};

}  // namespace tutti::native
