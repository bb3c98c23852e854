#pragma once

#include <mutex>

#include "learn/lesson.hpp"
#include "native/backend/mpi.hpp"
#include "native/short_list/short_list.hpp"
#include "select/load.hpp"

namespace tutti::native {

// What one process of a job that learns has found, over all its communicators, and the rule file that it goes to.
// Thread-safe.
class Notebook {
 public:
  // Collective over MPI_COMM_WORLD. Rank 0 reads the file for all, since another job may replace it at any time.
  // Throws InputError.
  Notebook(std::string path, SelectorSettings settings);

  // The file's rules, below those that the settings force.
  const RuleSelector& selector() const { return selector_; }
  // Whether neither of them has a word on this call, not even `native`.
  bool leaves_open(const Shape& shape) const;

  // What is worth racing against the library. None if that has won on another communicator, or on any failure.
  std::vector<std::string> challengers_for(const ShortListRequest& request) noexcept;
  // The job's first rank saves at once, so that a job that is killed keeps what it has settled.
  void note(const learn::Lesson& lesson) noexcept;

  // Collective. Rank 0 gets the lessons of all.
  void gather(MPI_Comm comm);
  // Throws InputError.
  void save() const;
  std::string summary() const;

 private:
  std::string path_;
  bool saves_ = rank_in(MPI_COMM_WORLD) == 0;
  RuleSelector selector_;
  std::mutex mutex_;
  learn::Lessons lessons_;
};

}  // namespace tutti::native
