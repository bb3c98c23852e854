#pragma once

#include <cstring>

#include "abi/abi.hpp"
#include "prototypes.h"
#include "support/units.hpp"

// See ../mpich/binary_interface.hpp.
namespace tutti::rank {

inline constexpr const abi::Abi& this_abi = abi::standard;

inline constexpr int communicator_limit = 2046;  // as in the libraries that have this ABI, which derive from MPICH

inline bool is_vendors_split_type(int /*type*/) { return false; }
inline bool splits_by_node(int type) { return type == MPI_COMM_TYPE_SHARED; }
inline bool is_automatic_buffer(const void* address) { return address == MPI_BUFFER_AUTOMATIC; }
inline int key_in_c(int predefined_key) { return predefined_key; }

inline Bytes bytes_in(const MPI_Status& status) {
  Bytes bytes = 0;
  std::memcpy(&bytes, &status.hidden[1], sizeof bytes);
  return bytes;
}

inline bool was_cancelled(const MPI_Status& status) { return status.hidden[0] != 0; }

inline void set_hidden_fields(MPI_Status& status, Bytes bytes, bool cancelled) {
  status.hidden[0] = cancelled;
  std::memcpy(&status.hidden[1], &bytes, sizeof bytes);
}

}  // namespace tutti::rank
