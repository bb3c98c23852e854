#pragma once

#include "rank/calls/arguments.hpp"

namespace tutti::rank {

template <class T, class Out>
void write_contents(const std::vector<T>& values, Count room, Out write) {
  if (room < std::ssize(values))
    fail(Fault::argument, "an array has room for {} values, but there are {}", room, values.size());
  for (Count i = 0; i < std::ssize(values); ++i) write(i, values[to_size(i)]);
}

namespace anytime {

inline void Get_address(const void* location, Address& address) { address = address_of(location); }
inline MPI_Aint Aint_add(MPI_Aint base, MPI_Aint displacement) { return base + displacement; }
inline MPI_Aint Aint_diff(MPI_Aint a, MPI_Aint b) { return a - b; }

inline void Type_size(const Datatype& type, CountOut size) { size.set(type.size()); }

inline void Type_get_extent(const Datatype& type, CountOut lower_bound, CountOut extent) {
  lower_bound.set(type.lower_bound());
  extent.set(type.extent());
}

inline void Type_get_true_extent(const Datatype& type, CountOut lower_bound, CountOut extent) {
  lower_bound.set(type.true_lower_bound());
  extent.set(type.true_extent());
}

// There are only the named pairs.
inline void Type_get_value_index(const Datatype& value, const Datatype& index, Handles<Datatype> result) {
  result.clear();
  for (const MPI_Datatype handle : {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_2INT, MPI_SHORT_INT,
                                    MPI_LONG_DOUBLE_INT, MPI_2REAL, MPI_2DOUBLE_PRECISION, MPI_2INTEGER}) {
    Datatype& pair = resolve<Datatype>(handle);
    if (pair.pieces().front().type == &value && pair.pieces().back().type == &index) result.set(&pair);
  }
}

inline void Type_match_size(int type_class, int size, Handles<Datatype> result) {
  const auto candidates = std::to_array<std::pair<int, MPI_Datatype>>({
      {MPI_TYPECLASS_INTEGER, MPI_INTEGER1},
      {MPI_TYPECLASS_INTEGER, MPI_INTEGER2},
      {MPI_TYPECLASS_INTEGER, MPI_INTEGER4},
      {MPI_TYPECLASS_INTEGER, MPI_INTEGER8},
      {MPI_TYPECLASS_REAL, MPI_REAL4},
      {MPI_TYPECLASS_REAL, MPI_REAL8},
      {MPI_TYPECLASS_REAL, MPI_REAL16},
      {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX8},
      {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX16},
      {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX32},
  });
  for (const auto& [its_class, handle] : candidates) {
    if (its_class == type_class && resolve<Datatype>(handle).size() == size) return result.set(find<Datatype>(handle));
  }
  fail(Fault::argument, "no datatype of that class has {} bytes", size);
}

inline void Type_get_envelope_c(const Datatype& type, CountOut integers, CountOut addresses, CountOut large_counts,
                                CountOut types, int& combiner) {
  const Datatype::Contents named{MPI_COMBINER_NAMED};
  const Datatype::Contents& contents = type.contents ? *type.contents : named;
  integers.set(std::ssize(contents.integers));
  addresses.set(std::ssize(contents.addresses));
  large_counts.set(std::ssize(contents.large_counts));
  types.set(std::ssize(contents.types));
  combiner = contents.combiner;
}

inline void Type_get_envelope(const Datatype& type, CountOut integers, CountOut addresses, CountOut types,
                              int& combiner) {
  Count large_counts = 0;
  Type_get_envelope_c(type, integers, addresses, Pointer(&large_counts, ""), types, combiner);
  if (large_counts > 0) fail(Fault::type, "the datatype was made with large counts: use MPI_Type_get_envelope_c");
}

inline void Type_get_contents_c(const Datatype& type, Count integer_room, Count address_room, Count large_count_room,
                                Count type_room, Pointer<int> integers, Pointer<Bytes> addresses,
                                Pointer<Count> large_counts, Handles<Datatype> types) {
  if (!type.contents) fail(Fault::type, "a named datatype has no contents");
  write_contents(type.contents->integers, integer_room, [&](Count i, int value) { integers[i] = value; });
  write_contents(type.contents->addresses, address_room, [&](Count i, Bytes value) { addresses[i] = value; });
  write_contents(type.contents->large_counts, large_count_room, [&](Count i, Count value) { large_counts[i] = value; });
  write_contents(type.contents->types, type_room, [&](Count i, const Ref<Datatype>& value) { types.set(value, i); });
}

inline void Type_get_contents(const Datatype& type, int integer_room, int address_room, int type_room,
                              Pointer<int> integers, Pointer<Bytes> addresses, Handles<Datatype> types) {
  Type_get_contents_c(type, integer_room, address_room, 0, type_room, integers, addresses, {nullptr, ""}, types);
}

// MPI 1's calls.
inline void Address(void* location, MPI_Aint& address) { Get_address(location, address); }
inline void Type_extent(const Datatype& type, Bytes& extent) { extent = type.extent(); }
inline void Type_lb(const Datatype& type, Bytes& bound) { bound = type.lower_bound(); }
inline void Type_ub(const Datatype& type, Bytes& bound) { bound = type.lower_bound() + type.extent(); }

}  // namespace anytime
}  // namespace tutti::rank
