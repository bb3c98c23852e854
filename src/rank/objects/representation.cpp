#include "rank/objects/representation.hpp"

#include "rank/objects/external32.hpp"

namespace tutti::rank {
namespace {

// A copy of one level of a type, with `replace` applied to its parts and `scale` to its distances.
Ref<Datatype> rebuilt(const Datatype& type, const auto& replace, const auto& scale) {
  std::vector<Datatype::Piece> pieces;
  for (const Datatype::Piece& piece : type.pieces())
    pieces.push_back({scale(piece.offset), piece.length, replace(*piece.type), piece.blocks, scale(piece.stride)});
  auto copy = make<Datatype>(std::move(pieces));
  if (type.sets_lower_bound()) copy->set_lower_bound(scale(type.lower_bound()));
  if (type.sets_upper_bound()) copy->set_upper_bound(scale(type.lower_bound() + type.extent()));
  return copy;
}

// For a type whose distances are all multiples of the extent of `element`.
Ref<Datatype> with_element(const Datatype& type, const Datatype& element, Datatype& replacement) {
  if (&type == &element) return &replacement;
  return rebuilt(
      type, [&](const Datatype& part) { return with_element(part, element, replacement); },
      [&](Bytes distance) {
        return element.extent() == 0 ? 0 : checked_product(distance / element.extent(), replacement.extent());
      });
}

}  // namespace

Representation Representation::external32() {
  return {
      "external32", [](const Datatype& basic) { return basic.external_size; },
      [](const Buffer& buffer, Count elements, std::span<std::byte> stored) {
        unpack_external32(stored.data(), buffer, elements);
      },
      [](const Buffer& buffer, Count /*all*/, std::span<std::byte> stored) { pack_external32(buffer, stored.data()); }};
}

Ref<Datatype> Representation::in_file(Datatype& type) const {
  if (!stored_size) return &type;
  if (type.pieces().empty() && type.size() > 0) return make<Datatype>(stored_size(type), 1, std::nullopt);
  if (type.contents && type.contents->counts_in_elements) {
    Datatype& element = *type.contents->types[0];
    return with_element(type, element, *in_file(element));
  }
  if (type.predefined && type.pieces().size() == 2) {  // a pair, which loses its padding
    const Ref<Datatype> value = in_file(*type.pieces()[0].type), index = in_file(*type.pieces()[1].type);
    return make<Datatype>(std::vector<Datatype::Piece>{{0, 1, value}, {value->size(), 1, index}});
  }
  return rebuilt(
      type, [this](Datatype& part) { return in_file(part); }, std::identity());
}

}  // namespace tutti::rank
