#pragma once

#include <vector>

#include "native/backend/user_call.hpp"

namespace tutti::native {

// One rank's buffers for a timed call with equal blocks and rank 0 as the root, holding data whose result is known
// without running any collective.
class Workload {
 public:
  Workload(const Shape& shape, Bytes bytes, Rank rank);

  UserCall user_call(MPI_Comm comm) const;
  // Returns MPI's error code.
  int call_library(MPI_Comm comm);

  // Also wipes the result, so that the next check is of another call.
  bool check_and_wipe();

 private:
  void fill_block(std::byte* block, Rank from, Rank to) const;
  void fill_vector(std::byte* vector, Count first, Count count, Rank from, Rank end) const;

  Shape shape_;
  Rank rank_;
  int count_;
  MPI_Datatype type_;
  MPI_Op op_;
  std::vector<int> counts_;
  std::vector<int> displacements_;
  std::vector<MPI_Datatype> types_;
  std::vector<std::byte> send_;
  std::vector<std::byte> receive_;
  std::vector<std::byte> expected_;
};

}  // namespace tutti::native
