#pragma once

#include <optional>

#include "collective/shape.hpp"
#include "native/backend/datatypes.hpp"

namespace tutti::native {

// An array of counts or displacements, of either of the widths that MPI uses.
class Numbers {
 public:
  Numbers() = default;
  Numbers(const int* values) : values_(values) {}                        // NOLINT: stands for either
  Numbers(const std::int64_t* values) : values_(values), wide_(true) {}  // NOLINT

  bool operator==(const Numbers&) const = default;
  explicit operator bool() const { return values_ != nullptr; }
  std::int64_t operator[](Rank i) const {
    return wide_ ? static_cast<const std::int64_t*>(values_)[i] : static_cast<const int*>(values_)[i];
  }

 private:
  const void* values_ = nullptr;
  bool wide_ = false;
};

// A send or receive buffer as the program describes it.
struct UserBuffer {
  const void* address = nullptr;
  Count count = 0;  // of each block, without `counts`
  MPI_Datatype type = MPI_DATATYPE_NULL;
  Numbers counts;
  Numbers displacements;                // in extents, or in bytes with `types`; without them blocks follow each other
  const MPI_Datatype* types = nullptr;  // alltoallw

  Count count_of(Rank block) const { return counts ? counts[block] : count; }
  MPI_Datatype type_of(Rank block) const { return types ? types[block] : type; }
};

// Which of a call's buffers must go through scratch memory even if their layout does not ask for it.
enum class Staging : std::uint8_t {
  none,
  copy_input,       // the two overlap
  discard_result,   // the receive buffer must not be touched
  through_library,  // either may be in device memory
};

// The arguments of any blocking collective. Only those that MPI calls significant on this rank may be looked at.
struct UserCall {
  Collective collective = Collective::barrier;
  MPI_Comm comm = MPI_COMM_NULL;
  UserBuffer send;
  UserBuffer receive;  // bcast's only buffer; a reduction's has the same counts as `send`
  Rank root = 0;
  MPI_Op op = MPI_OP_NULL;
  Staging staging = Staging::none;

  // A rank that is not the root may pass anything for the buffer that it does not use.
  bool in_place(Rank rank) const {
    if (has_root(collective) && rank != root) return false;
    const bool scatters = scatters_from_root(collective);
    return (scatters ? receive : send).address == MPI_IN_PLACE;
  }

  // The buffer whose block gives the call its size. Every rank gets the same size from it, unless counts are private.
  const UserBuffer& sizing_buffer(Rank rank) const {
    using enum Collective;
    if (gathers_to_root(collective)) return rank == root ? receive : send;
    if (scatters_from_root(collective)) return rank == root ? send : receive;
    return receive;
  }
};

// How many blocks each buffer has on this rank; none if MPI ignores it.
struct BlockCounts {
  Rank send;
  Rank receive;
};

BlockCounts block_counts(Collective collective, Rank size, bool is_root, bool in_place);

struct CallSize {
  Shape shape;
  Bytes bytes;  // as a profile counts them: the vector, or the mean block
};

// The arguments must be valid.
CallSize size_up(const UserCall& call, Layout layout, Rank rank, Datatypes& datatypes);

// Whether swapping the operands changes no bit of the result.
inline bool is_symmetric(MPI_Op op) {
  return op == MPI_SUM || op == MPI_PROD || op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR || op == MPI_BAND ||
         op == MPI_BOR || op == MPI_BXOR;
}

inline bool is_builtin(MPI_Op op) {
  return is_symmetric(op) || op == MPI_MAX || op == MPI_MIN || op == MPI_MAXLOC || op == MPI_MINLOC;
}

}  // namespace tutti::native
