#include "rank/calls/predefined_types.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace tutti::rank {
namespace {

struct NamedType {
  MPI_Datatype handle;
  std::array<char, 28> name;  // not a pointer, which the loader would have to relocate
  std::optional<Scalar> scalar;
  MPI_Datatype value{}, index{};  // the parts of a pair
  Bytes opaque_size = 0;          // of one that no operation applies to
};

const auto named_types = [] {
  using enum Scalar;
// clang-format off
#define TUTTI_NAMED(type, ...) NamedType{static_cast<MPI_Datatype>(type), {#type}, __VA_ARGS__}
#define TUTTI_OPAQUE(type, size) NamedType{static_cast<MPI_Datatype>(type), {#type}, {}, {}, {}, size}
  return std::array{
      TUTTI_NAMED(MPI_BYTE, uint8), TUTTI_OPAQUE(MPI_PACKED, 1),
      TUTTI_NAMED(MPI_CHAR, int8), TUTTI_NAMED(MPI_WCHAR, int32), TUTTI_NAMED(MPI_C_BOOL, uint8),
      TUTTI_NAMED(MPI_SIGNED_CHAR, int8), TUTTI_NAMED(MPI_UNSIGNED_CHAR, uint8),
      TUTTI_NAMED(MPI_SHORT, int16), TUTTI_NAMED(MPI_UNSIGNED_SHORT, uint16),
      TUTTI_NAMED(MPI_INT, int32), TUTTI_NAMED(MPI_UNSIGNED, uint32),
      TUTTI_NAMED(MPI_LONG, int64), TUTTI_NAMED(MPI_UNSIGNED_LONG, uint64),
      TUTTI_NAMED(MPI_LONG_LONG_INT, int64), TUTTI_NAMED(MPI_UNSIGNED_LONG_LONG, uint64),
      TUTTI_NAMED(MPI_INT8_T, int8), TUTTI_NAMED(MPI_INT16_T, int16),
      TUTTI_NAMED(MPI_INT32_T, int32), TUTTI_NAMED(MPI_INT64_T, int64),
      TUTTI_NAMED(MPI_UINT8_T, uint8), TUTTI_NAMED(MPI_UINT16_T, uint16),
      TUTTI_NAMED(MPI_UINT32_T, uint32), TUTTI_NAMED(MPI_UINT64_T, uint64),
      TUTTI_NAMED(MPI_AINT, int64), TUTTI_NAMED(MPI_OFFSET, int64), TUTTI_NAMED(MPI_COUNT, int64),
      TUTTI_NAMED(MPI_FLOAT, float32), TUTTI_NAMED(MPI_DOUBLE, float64), TUTTI_NAMED(MPI_LONG_DOUBLE, long_double),
      TUTTI_NAMED(MPI_C_FLOAT_COMPLEX, complex32), TUTTI_NAMED(MPI_C_DOUBLE_COMPLEX, complex64),
      TUTTI_NAMED(MPI_C_LONG_DOUBLE_COMPLEX, long_double_complex),

      TUTTI_NAMED(MPI_CXX_BOOL, uint8),
      TUTTI_NAMED(MPI_CXX_FLOAT_COMPLEX, complex32), TUTTI_NAMED(MPI_CXX_DOUBLE_COMPLEX, complex64),
      TUTTI_NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX, long_double_complex),

      TUTTI_NAMED(MPI_CHARACTER, int8), TUTTI_NAMED(MPI_LOGICAL, int32), TUTTI_NAMED(MPI_INTEGER, int32),
      TUTTI_NAMED(MPI_INTEGER1, int8), TUTTI_NAMED(MPI_INTEGER2, int16),
      TUTTI_NAMED(MPI_INTEGER4, int32), TUTTI_NAMED(MPI_INTEGER8, int64),
      TUTTI_NAMED(MPI_REAL, float32), TUTTI_NAMED(MPI_DOUBLE_PRECISION, float64),
      TUTTI_NAMED(MPI_REAL4, float32), TUTTI_NAMED(MPI_REAL8, float64), TUTTI_NAMED(MPI_REAL16, float128),
      TUTTI_NAMED(MPI_COMPLEX, complex32), TUTTI_NAMED(MPI_DOUBLE_COMPLEX, complex64),
      TUTTI_NAMED(MPI_COMPLEX8, complex32), TUTTI_NAMED(MPI_COMPLEX16, complex64), TUTTI_NAMED(MPI_COMPLEX32, complex128),

      TUTTI_NAMED(MPI_FLOAT_INT, float_int, MPI_FLOAT, MPI_INT),
      TUTTI_NAMED(MPI_DOUBLE_INT, double_int, MPI_DOUBLE, MPI_INT),
      TUTTI_NAMED(MPI_LONG_INT, long_int, MPI_LONG, MPI_INT),
      TUTTI_NAMED(MPI_SHORT_INT, short_int, MPI_SHORT, MPI_INT),
      TUTTI_NAMED(MPI_LONG_DOUBLE_INT, long_double_int, MPI_LONG_DOUBLE, MPI_INT),
      TUTTI_NAMED(MPI_2INT, int_int, MPI_INT, MPI_INT),
      TUTTI_NAMED(MPI_2INTEGER, int_int, MPI_INTEGER, MPI_INTEGER),
      TUTTI_NAMED(MPI_2REAL, float_float, MPI_REAL, MPI_REAL),
      TUTTI_NAMED(MPI_2DOUBLE_PRECISION, double_double, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION),

      // Those that only some ABIs have.
#ifdef MPI_LB
      TUTTI_OPAQUE(MPI_LB, 0), TUTTI_OPAQUE(MPI_UB, 0),
#endif
#ifdef MPIX_C_FLOAT16
      TUTTI_OPAQUE(MPIX_C_FLOAT16, 2),
#endif
#ifdef MPIX_BFLOAT16
      TUTTI_OPAQUE(MPIX_BFLOAT16, 2),
#endif
#ifdef MPI_LOGICAL1
      TUTTI_NAMED(MPI_LOGICAL1, int8), TUTTI_NAMED(MPI_LOGICAL2, int16),
      TUTTI_NAMED(MPI_LOGICAL4, int32), TUTTI_NAMED(MPI_LOGICAL8, int64),
#endif
#ifdef MPI_REAL2
      TUTTI_OPAQUE(MPI_REAL2, 2), TUTTI_OPAQUE(MPI_COMPLEX4, 4), TUTTI_OPAQUE(MPI_INTEGER16, 16),
#endif
#ifdef MPI_LOGICAL16
      TUTTI_OPAQUE(MPI_LOGICAL16, 16),
#endif
#ifdef MPI_2DOUBLE_COMPLEX
      TUTTI_NAMED(MPI_2COMPLEX, {}, MPI_COMPLEX, MPI_COMPLEX),
      TUTTI_NAMED(MPI_2DOUBLE_COMPLEX, {}, MPI_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX),
#endif
  };
#undef TUTTI_NAMED
#undef TUTTI_OPAQUE
  // clang-format on
}();

Datatype::Domain domain_of(MPI_Datatype type, std::string_view name) {
  if (type == MPI_BYTE) return Datatype::Domain::bits;
  if (name.ends_with("BOOL") || name.starts_with("MPI_LOGICAL")) return Datatype::Domain::truth_values;
  return type == MPI_WCHAR ? Datatype::Domain::text : Datatype::Domain::numbers;
}

Ref<Datatype> basic_type(const NamedType& entry) {
  const Bytes size = entry.scalar ? size_of(*entry.scalar) : entry.opaque_size;
  const std::string_view name = entry.name.data();
  const bool complex = name.find("COMPLEX") != std::string_view::npos;
  const bool untyped = entry.handle == MPI_BYTE || entry.handle == MPI_PACKED;
  // Names for the same representation match, such as MPI_INT, MPI_INT32_T and MPI_INTEGER: no data is misread.
  const std::uint64_t identity = entry.scalar ? static_cast<std::uint64_t>(*entry.scalar) : to_size(256 + size);
  const TypeSequence sequence =
      untyped ? TypeSequence::untyped(entry.name.data()) : TypeSequence::basic(entry.name.data(), identity);
  auto type = make<Datatype>(size, std::max<Bytes>(complex ? size / 2 : size, 1), entry.scalar, sequence);
  type->domain = domain_of(entry.handle, name);
  const bool halved = entry.handle == MPI_LONG || entry.handle == MPI_UNSIGNED_LONG || entry.handle == MPI_WCHAR;
  type->external_size = halved ? size / 2 : size;
  if (name == "MPI_LB") type->set_lower_bound(0);
  if (name == "MPI_UB") type->set_upper_bound(0);
  return type;
}

Ref<Datatype> pair_type(const NamedType& entry) {
  Datatype *value = predefined_type(entry.value), *index = predefined_type(entry.index);
  auto type =
      make<Datatype>(std::vector<Datatype::Piece>{{0, 1, value}, {std::max(value->size(), index->size()), 1, index}});
  type->pad();
  type->scalar = entry.scalar;
  return type;
}

}  // namespace

Datatype* predefined_type(MPI_Datatype handle) {
  static constinit std::array<Datatype*, named_types.size()> cache{};
  const auto entry = std::ranges::find(named_types, handle, &NamedType::handle);
  if (entry == named_types.end()) return nullptr;
  Datatype*& cached = cache[to_size(entry - named_types.begin())];
  if (cached) return cached;
  cached = make_predefined(entry->value != MPI_Datatype{} ? pair_type(*entry) : basic_type(*entry));
  cached->handle = bits_of(handle);
  cached->name = entry->name.data();
  cached->committed = true;
  return cached;
}

}  // namespace tutti::rank
