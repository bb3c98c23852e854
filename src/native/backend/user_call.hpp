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

// The arguments of any blocking collective. Only those that MPI calls significant on this rank may be looked at.
struct UserCall {
  Collective collective = Collective::barrier;
  MPI_Comm comm = MPI_COMM_NULL;
  UserBuffer send;
  UserBuffer receive;  // bcast's only buffer; a reduction's has the same counts as `send`
  Rank root = 0;
  MPI_Op op = MPI_OP_NULL;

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

struct CallSize {
  Shape shape;
  Bytes bytes;  // as a profile counts them: the vector, or the mean block
};

// Nothing if the arguments are invalid, which is for the library to report.
std::optional<CallSize> size_up(const UserCall& call, Layout layout, Rank rank, Datatypes& datatypes);

bool is_builtin(MPI_Op op);
// Whether swapping the operands changes no bit of the result.
bool is_symmetric(MPI_Op op);

}  // namespace tutti::native
