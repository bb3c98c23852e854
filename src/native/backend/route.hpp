#pragma once

#include <vector>

#include "native/backend/mpi.hpp"

namespace tutti::native {

// How the ranks of one communicator reach each other on a private one, which many may share. Each rank receives on a
// tag that it uses for no other route, so the ranks need not find a tag that is free on all of them.
struct Route {
  struct Address {
    Rank rank = 0;  // in `comm`
    int tag = 0;    // for the steps of algorithms; the next one is for a rank's copies to itself
  };
  static constexpr int tags_per_address = 2;

  MPI_Comm comm = MPI_COMM_NULL;  // its errors return
  Address own;
  std::vector<Address> peers;
};

}  // namespace tutti::native
