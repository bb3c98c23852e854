#pragma once

#include "abi/abi.hpp"
#include "prototypes.h"
#include "support/units.hpp"

// What the bodies in calls/ need to know of an ABI, beyond the standard's names in mpi.h.
namespace tutti::rank {

inline constexpr const abi::Abi& this_abi = abi::mpich;

// How many communicators a process can have at once, besides the predefined ones.
inline constexpr int communicator_limit = 2046;

inline bool is_vendors_split_type(int type) { return type == MPIX_COMM_TYPE_NEIGHBORHOOD; }
inline bool splits_by_node(int type) { return type == MPI_COMM_TYPE_SHARED; }

// MPI_BUFFER_AUTOMATIC, which mpi.h has from MPI 4.1 on.
inline bool is_automatic_buffer(const void* address) { return reinterpret_cast<std::intptr_t>(address) == -2; }

// mpif.h numbers each predefined attribute key one higher than mpi.h.
inline int key_in_c(int predefined_key) { return predefined_key % 2 == 0 ? predefined_key - 1 : predefined_key; }

inline Bytes bytes_in(const MPI_Status& status) {
  return Bytes{static_cast<unsigned>(status.count_hi_and_cancelled) >> 1} << 32 |
         static_cast<unsigned>(status.count_lo);
}

inline bool was_cancelled(const MPI_Status& status) { return (status.count_hi_and_cancelled & 1) != 0; }

inline void set_hidden_fields(MPI_Status& status, Bytes bytes, bool cancelled) {
  status.count_lo = static_cast<int>(bytes);
  status.count_hi_and_cancelled = static_cast<int>(bytes >> 32 << 1) | (cancelled ? 1 : 0);
}

}  // namespace tutti::rank
