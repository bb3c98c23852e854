#pragma once

#include "rank/calls/arguments.hpp"

namespace tutti::rank {

inline const MPI_Status& filled(const MPI_Status& status) {
  if (bits_of(&status) == bits_of(MPI_STATUS_IGNORE)) fail(Fault::argument, "the status is MPI_STATUS_IGNORE");
  return status;
}

namespace anytime {

inline void Get_count(const MPI_Status& status, const Datatype& type, CountOut count) {
  const Bytes bytes = bytes_in(filled(status)), size = type.size();
  if (bytes == 0) return count.set(0);
  count.set(size > 0 && bytes % size == 0 ? std::optional(bytes / size) : std::nullopt);
}

inline void Get_elements(const MPI_Status& status, const Datatype& type, CountOut count) {
  count.set(type.basic_elements_in(bytes_in(filled(status))));
}

inline void Status_set_elements(MPI_Status& status, const Datatype& type, Count count) {
  set_hidden_fields(status, type.bytes_of_basic_elements(non_negative(count, "count")), was_cancelled(filled(status)));
}

inline void Test_cancelled(const MPI_Status& status, int& flag) { flag = was_cancelled(filled(status)); }
inline void Status_set_cancelled(MPI_Status& status, int flag) {
  set_hidden_fields(status, bytes_in(filled(status)), flag != 0);
}

inline void Status_get_source(const MPI_Status& status, int& source) { source = status.MPI_SOURCE; }
inline void Status_get_tag(const MPI_Status& status, int& tag) { tag = status.MPI_TAG; }
inline void Status_get_error(const MPI_Status& status, int& error) { error = status.MPI_ERROR; }
inline void Status_set_source(MPI_Status& status, int source) { status.MPI_SOURCE = source; }
inline void Status_set_tag(MPI_Status& status, int tag) { status.MPI_TAG = tag; }
inline void Status_set_error(MPI_Status& status, int error) { status.MPI_ERROR = error; }

}  // namespace anytime
}  // namespace tutti::rank
