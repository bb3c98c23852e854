#pragma once

#include "rank/calls/arguments.hpp"
#include "rank/objects/external32.hpp"

namespace tutti::rank {

// The next `bytes` of a packed buffer.
inline std::span<std::byte> advance(const void* packed, Bytes size, CountOut position, Bytes bytes) {
  const Bytes start = non_negative(position.get(), "position", Fault::argument);
  if (bytes > size - start)
    fail(Fault::truncation, "{} bytes from position {} do not fit in a packed buffer of {}", bytes, start, size);
  if (!packed && bytes > 0) fail(Fault::argument, "the packed buffer is a null pointer");
  position.set(start + bytes);
  return {bytes_at(address_of(packed) + start), to_size(bytes)};
}

inline Bytes external_bytes(std::string_view representation, Count count, const Datatype& type) {
  if (representation != "external32") fail(Fault::argument, "the only data representation is \"external32\"");
  return checked_product(non_negative(count, "count"), external32_size(type));
}

namespace local {

inline void Pack(const void* from, Count count, Datatype& type, void* packed, Bytes size, CountOut position,
                 Communicator& /*communicator*/) {
  const Buffer buffer(from, count, &type);
  type.pack(buffer.address, count, advance(packed, size, position, buffer.bytes).data());
}

inline void Unpack(const void* packed, Bytes size, CountOut position, void* into, Count count, Datatype& type,
                   Communicator& /*communicator*/) {
  const Buffer buffer(into, count, &type);
  type.unpack(advance(packed, size, position, buffer.bytes), buffer.address);
}

inline void Pack_size(Count count, const Datatype& type, Communicator& /*communicator*/, CountOut size) {
  size.set(checked_product(non_negative(count, "count"), type.size()));
}

inline void Pack_external(std::string_view representation, const void* from, Count count, Datatype& type, void* packed,
                          Bytes size, CountOut position) {
  const Buffer buffer(from, count, &type);
  pack_external32(buffer, advance(packed, size, position, external_bytes(representation, count, type)).data());
}

inline void Unpack_external(std::string_view representation, const void* packed, Bytes size, CountOut position,
                            void* into, Count count, Datatype& type) {
  const Buffer buffer(into, count, &type);
  unpack_external32(advance(packed, size, position, external_bytes(representation, count, type)).data(), buffer);
}

inline void Pack_external_size(std::string_view representation, Count count, const Datatype& type, CountOut size) {
  size.set(external_bytes(representation, count, type));
}

}  // namespace local
}  // namespace tutti::rank
