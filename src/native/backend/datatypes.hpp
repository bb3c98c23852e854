#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "native/backend/route.hpp"

namespace tutti::native {

// As an integer, because MPI_BOTTOM is a null pointer and types may reach outside the object at the address.
inline std::byte* offset_by(const void* address, Bytes offset) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) + static_cast<std::uintptr_t>(offset));
}

struct Datatype {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  Bytes size = 0;
  Bytes extent = 0;
  bool dense = true;  // its elements lie in memory just as they would be packed
  bool predefined = false;
  bool in_host_memory = true;  // or else only the library may touch its elements

  // Whether its first byte is at the buffer's address, which then cannot be MPI_BOTTOM.
  bool starts_at_origin() const;
  void pack(const std::byte* elements, Count count, std::byte* packed, const Route& route) const;
  void unpack(const std::byte* packed, Count count, std::byte* elements, const Route& route) const;
};

// Remembers a few predefined types. The handle of a derived one may be reused, so that is looked at every time.
class Datatypes {
 public:
  Datatype operator()(MPI_Datatype handle) {
    for (const Datatype& known : recent_) {
      if (known.handle == handle) return known;
    }
    return inspect(handle);
  }

  bool remembers(MPI_Datatype handle) const {
    return handle != MPI_DATATYPE_NULL && std::ranges::count(recent_, handle, &Datatype::handle) > 0;
  }

 private:
  Datatype inspect(MPI_Datatype handle);

  std::array<Datatype, 4> recent_;
  std::size_t oldest_ = 0;
};

// Stands in for a type that the program has not committed.
class CommittedCopy {
 public:
  CommittedCopy() = default;
  CommittedCopy(const CommittedCopy&) = delete;
  CommittedCopy& operator=(const CommittedCopy&) = delete;
  ~CommittedCopy() { reset(); }

  // It lasts until the next one.
  MPI_Datatype of(MPI_Datatype type);

 private:
  void reset();

  MPI_Datatype copy_ = MPI_DATATYPE_NULL;
};

}  // namespace tutti::native
