#pragma once

#include <climits>

#include "rank/calls/arguments.hpp"

namespace tutti::rank {

inline std::vector<Representation>& representations() {
  // Never destroyed, since programs close files from exit handlers.
  static auto* const known = new std::vector<Representation>{{"native"}, {"internal"}, Representation::external32()};
  return *known;
}

inline const Representation& representation_named(std::string_view name) {
  const auto known = std::ranges::find(representations(), name, &Representation::name);
  if (known == representations().end())
    fail(Fault::unsupported_representation, "no data representation is called \"{}\"", name);
  return *known;
}

template <class Number>
using ConversionFunction = int(void* buffer, MPI_Datatype type, Number count, void* stored, MPI_Offset first, void*);

template <class Number>
Representation::Conversion conversion_by(ConversionFunction<Number>* function, void* state) {
  if (!function) return {};
  return [=](const Buffer& buffer, Count elements, std::span<std::byte> stored) {
    if (!std::in_range<Number>(elements))
      fail(Fault::conversion, "{} elements are too many to convert: use MPI_Register_datarep_c", elements);
    const int code = function(bytes_at(buffer.address), handle_of(*buffer.type), static_cast<Number>(elements),
                              stored.data(), 0, state);
    if (code != MPI_SUCCESS) fail(Fault::conversion, "the program's conversion function returned {}", code);
  };
}

template <class Number>
void register_representation(std::string_view name, ConversionFunction<Number>* read, ConversionFunction<Number>* write,
                             MPI_Datarep_extent_function* extent_of, void* state) {
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING)
    fail(Fault::argument, "the name must have from 1 to {} characters", MPI_MAX_DATAREP_STRING - 1);
  if (!extent_of) fail(Fault::argument, "the extent function is a null pointer");
  if (std::ranges::count(representations(), name, &Representation::name) > 0)
    fail(Fault::duplicate_representation, "a data representation is called \"{}\" already", name);
  const auto stored_size = [=](Datatype& basic) -> Bytes {
    MPI_Aint extent = 0;
    if (extent_of(handle_of(basic), &extent, state) != MPI_SUCCESS || extent <= 0)
      fail(Fault::conversion, "the program's extent function failed for {}", basic.name);
    return extent;
  };
  representations().push_back(
      {std::string(name), stored_size, conversion_by<Number>(read, state), conversion_by<Number>(write, state)});
}

namespace local {

inline constexpr auto& Register_datarep = register_representation<int>;
inline constexpr auto& Register_datarep_c = register_representation<MPI_Count>;

}  // namespace local
}  // namespace tutti::rank
