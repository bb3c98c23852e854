#include "rank/objects/external32.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace tutti::rank {
namespace {

// One real number or integer of a basic type; a complex has two.
struct Number {
  explicit Number(const Datatype& basic)
      : bytes(basic.alignment()),
        external_bytes(basic.external_size / (basic.size() / bytes)),
        is_signed(basic.scalar == Scalar::int64),
        is_long_double(basic.scalar == Scalar::long_double || basic.scalar == Scalar::long_double_complex) {}

  Bytes bytes, external_bytes;
  bool is_signed, is_long_double;
};

#ifdef __SIZEOF_FLOAT128__
using Quadruple = __float128;
#else
using Quadruple = long double;
#endif

using NumberBytes = std::array<std::byte, 16>;

template <class From, class To>
void recast(NumberBytes& bytes) {
  From from;
  std::memcpy(&from, bytes.data(), sizeof from);
  const auto to = static_cast<To>(from);
  std::memcpy(bytes.data(), &to, sizeof to);
}

template <class Visit>
void for_each_number(const Datatype& type, Address origin, Count count, Visit& visit) {
  if (type.size() == 0) return;
  for (Count element = 0; element < count; ++element, origin += type.extent()) {
    if (type.pieces().empty()) {
      const Number number(type);
      for (Bytes part = 0; part < type.size(); part += number.bytes) visit(number, bytes_at(origin + part));
    }
    for (const Datatype::Piece& piece : type.pieces()) {
      for (Count block = 0; block < piece.blocks; ++block) {
        for_each_number(*piece.type, origin + piece.offset + block * piece.stride, piece.length, visit);
      }
    }
  }
}

}  // namespace

Bytes external32_size(const Datatype& type) {
  Bytes size = type.external_size;
  for (const Datatype::Piece& piece : type.pieces()) size += piece.blocks * piece.length * external32_size(*piece.type);
  return size;
}

void pack_external32(const Buffer& from, std::byte* into) {
  auto write = [&into](const Number& number, const std::byte* at) {
    NumberBytes bytes{};
    std::copy_n(at, number.bytes, bytes.begin());
    if (number.is_long_double) recast<long double, Quadruple>(bytes);
    into = std::reverse_copy(bytes.begin(), bytes.begin() + number.external_bytes, into);
  };
  for_each_number(*from.type, from.address, from.count, write);
}

void unpack_external32(const std::byte* from, const Buffer& into, Count elements) {
  const Bytes all = into.bytes;
  Bytes left =
      all > 0 && elements < *into.type->basic_elements_in(all) ? into.type->bytes_of_basic_elements(elements) : all;
  auto read = [&from, &left](const Number& number, std::byte* at) {
    left -= number.bytes;
    if (left < 0) return;
    NumberBytes bytes{};
    if (number.is_signed && *from >= std::byte{0x80}) bytes.fill(std::byte{0xff});
    std::reverse_copy(from, from + number.external_bytes, bytes.begin());
    from += number.external_bytes;
    if (number.is_long_double) recast<Quadruple, long double>(bytes);
    std::copy_n(bytes.begin(), number.bytes, at);
  };
  for_each_number(*into.type, into.address, into.count, read);
}

}  // namespace tutti::rank
