#include "native/backend/datatypes.hpp"

#include <algorithm>
#include <cstring>

#if MPI_VERSION >= 4
#pragma weak PMPI_Type_get_envelope_c  // the library may be older than its header
#endif

namespace tutti::native {
namespace {

int combiner_of(MPI_Datatype type) {
  int combiner = MPI_COMBINER_NAMED;
#if MPI_VERSION >= 4
  // The older function fails on a type that was built with large counts.
  if (std::array<MPI_Count, 4> counts{}; PMPI_Type_get_envelope_c) {
    check_mpi(PMPI_Type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3], &combiner));
    return combiner;
  }
#endif
  int integers = 0;
  int addresses = 0;
  int types = 0;
  check_mpi(PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner));
  return combiner;
}

// MPI_Pack also counts its bytes in int.
template <typename Convert>
void in_packable_pieces(const Datatype& type, Count count, Convert convert) {
  if (type.size > std::numeric_limits<int>::max()) throw MpiError(MPI_ERR_TYPE);
  const Count most = std::max<Count>(1, largest_piece / type.size);
  for (Count done = 0; done < count; done += most) {
    const Count piece = std::min(most, count - done);
    check_mpi(convert(done, static_cast<int>(piece), static_cast<int>(piece * type.size)));
  }
}

// MPICH's MPI_Pack and MPI_Unpack refuse MPI_BOTTOM, and a message does not. Nor does it refuse device memory.
int send_to_self(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count, MPI_Datatype to_type,
                 const Route& route) {
  const Rank self = route.own.rank;
  const int tag = route.own.tag + 1;
  return PMPI_Sendrecv(from, from_count, from_type, self, tag, to, to_count, to_type, self, tag, route.comm,
                       MPI_STATUS_IGNORE);
}

}  // namespace

bool Datatype::starts_at_origin() const {
  MPI_Count first_byte = 0;
  MPI_Count span = 0;
  if (!predefined) check_mpi(PMPI_Type_get_true_extent_x(handle, &first_byte, &span));
  return first_byte == 0;
}

void Datatype::pack(const std::byte* elements, Count count, std::byte* packed, const Route& route) const {
  if (dense && in_host_memory) return static_cast<void>(std::memcpy(packed, elements, to_size(count * size)));
  in_packable_pieces(*this, count, [&](Count first, int piece, int bytes) {
    const std::byte* from = offset_by(elements, first * extent);
    std::byte* to = packed + first * size;
    int position = 0;
    return from && in_host_memory ? PMPI_Pack(from, piece, handle, to, bytes, &position, route.comm)
                                  : send_to_self(from, piece, handle, to, bytes, MPI_PACKED, route);
  });
}

void Datatype::unpack(const std::byte* packed, Count count, std::byte* elements, const Route& route) const {
  if (dense && in_host_memory) return static_cast<void>(std::memcpy(elements, packed, to_size(count * size)));
  in_packable_pieces(*this, count, [&](Count first, int piece, int bytes) {
    const std::byte* from = packed + first * size;
    std::byte* to = offset_by(elements, first * extent);
    int position = 0;
    return to && in_host_memory ? PMPI_Unpack(from, bytes, &position, to, piece, handle, route.comm)
                                : send_to_self(from, bytes, MPI_PACKED, to, piece, handle, route);
  });
}

Datatype Datatypes::inspect(MPI_Datatype handle) {
  MPI_Count size = 0;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  check_mpi(PMPI_Type_size_x(handle, &size));
  check_mpi(PMPI_Type_get_extent_x(handle, &lower_bound, &extent));
  const bool predefined = combiner_of(handle) == MPI_COMBINER_NAMED;
  const Datatype type{handle, size, extent, predefined && size == extent, predefined};
  if (predefined) recent_[oldest_++ % recent_.size()] = type;
  return type;
}

MPI_Datatype CommittedCopy::of(MPI_Datatype type) {
  reset();
  check_mpi(PMPI_Type_contiguous(1, type, &copy_));
  check_mpi(PMPI_Type_commit(&copy_));
  return copy_;
}

void CommittedCopy::reset() {
  if (copy_ != MPI_DATATYPE_NULL) PMPI_Type_free(&copy_);
}

}  // namespace tutti::native
