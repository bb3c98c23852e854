#pragma once

#include <mpi.h>

#include <limits>
#include <stdexcept>

#include "support/units.hpp"

namespace tutti::native {

// An MPI function failed, on a communicator whose errors return.
struct MpiError : std::runtime_error {
  explicit MpiError(int code) : std::runtime_error(describe(code)), code(code) {}
  int code;

 private:
  static std::string describe(int code) {
    std::string text(MPI_MAX_ERROR_STRING, '\0');
    int length = 0;
    PMPI_Error_string(code, text.data(), &length);
    return text.substr(0, to_size(length));
  }
};

inline void check_mpi(int code) {
  if (code != MPI_SUCCESS) [[unlikely]] {
    throw MpiError(code);
  }
}

// MPI counts in int, so anything larger goes in pieces.
inline constexpr Bytes largest_piece = GiB;

inline Rank rank_in(MPI_Comm comm) {
  Rank rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return rank;
}

inline Rank size_of(MPI_Comm comm) {
  Rank size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

// A communicator that is freed with its owner.
class OwnedComm {
 public:
  OwnedComm() = default;
  OwnedComm(const OwnedComm&) = delete;
  OwnedComm& operator=(const OwnedComm&) = delete;
  ~OwnedComm() { reset(); }

  MPI_Comm get() const { return comm_; }
  explicit operator bool() const { return comm_ != MPI_COMM_NULL; }
  void reset() {
    if (*this) PMPI_Comm_free(&comm_);
  }
  // For the MPI function that makes it.
  MPI_Comm* out() {
    reset();
    return &comm_;
  }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

class GroupOf {
 public:
  explicit GroupOf(MPI_Comm comm) { PMPI_Comm_group(comm, &group_); }
  GroupOf(const GroupOf&) = delete;
  GroupOf& operator=(const GroupOf&) = delete;
  ~GroupOf() { PMPI_Group_free(&group_); }

  MPI_Group get() const { return group_; }

 private:
  MPI_Group group_ = MPI_GROUP_NULL;
};

// A copy whose errors return. MPI_Comm_dup would run the attribute callbacks of the program or of a profiling tool.
inline MPI_Comm make_private_copy(MPI_Comm comm, OwnedComm& copy) {
  check_mpi(PMPI_Comm_create(comm, GroupOf(comm).get(), copy.out()));
  check_mpi(PMPI_Comm_set_errhandler(copy.get(), MPI_ERRORS_RETURN));
  return copy.get();
}

// The lowest rank on this rank's node.
inline Rank node_leader_in(MPI_Comm comm) {
  OwnedComm node;
  check_mpi(PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node.out()));
  Rank leader = rank_in(comm);
  check_mpi(PMPI_Bcast(&leader, 1, MPI_INT32_T, 0, node.get()));
  return leader;
}

}  // namespace tutti::native
