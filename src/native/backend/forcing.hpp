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

// Sets control variables, and puts the old values back.
class VariableChanges {
 public:
  VariableChanges() = default;
  VariableChanges(const VariableChanges&) = delete;
  VariableChanges& operator=(const VariableChanges&) = delete;
  ~VariableChanges();

  bool set(const std::string& name, int value);

 private:
  std::vector<std::pair<std::string, int>> before_;
};

// While it lasts, the library runs the trial's algorithm on comm(). It works through MPI's control variables.
class Forcing {
 public:
  // Collective. Throws Untimable.
  Forcing(const Trial& trial, MPI_Comm comm);

  MPI_Comm comm() const { return comm_.get(); }

 private:
  VariableChanges changes_;
  OwnedComm comm_;
};

}  // namespace tutti::native
