#pragma once

#include "abi/abi.hpp"
#include "prototypes.h"
#include "support/units.hpp"

// See ../mpich/binary_interface.hpp.
namespace tutti::rank {

inline constexpr const abi::Abi& this_abi = abi::openmpi;

inline constexpr int communicator_limit = 65532;

inline bool is_vendors_split_type(int type) { return type > MPI_COMM_TYPE_SHARED && type <= OMPI_COMM_TYPE_CLUSTER; }

// A simulated node has one of everything from its last cache up.
inline bool splits_by_node(int type) {
  return type == MPI_COMM_TYPE_SHARED || (type >= OMPI_COMM_TYPE_L3CACHE && type <= OMPI_COMM_TYPE_HOST);
}

inline bool is_automatic_buffer(const void* /*address*/) { return false; }
inline int key_in_c(int predefined_key) { return predefined_key; }

inline Bytes bytes_in(const MPI_Status& status) { return Bytes{status.bytes_high} << 32 | status.bytes_low; }
inline bool was_cancelled(const MPI_Status& status) { return status.cancelled != 0; }

inline void set_hidden_fields(MPI_Status& status, Bytes bytes, bool cancelled) {
  status.cancelled = cancelled;
  status.bytes_low = static_cast<unsigned>(bytes);
  status.bytes_high = static_cast<unsigned>(bytes >> 32);
}

}  // namespace tutti::rank
