#pragma once

#include <array>
#include <cstddef>

#include "native/backend/mpi.hpp"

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

  void pack(const std::byte* elements, Count count, std::byte* packed, MPI_Comm comm) const;
  void unpack(const std::byte* packed, Count count, std::byte* elements, MPI_Comm comm) const;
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

 private:
  Datatype inspect(MPI_Datatype handle);

  std::array<Datatype, 4> recent_;
  std::size_t oldest_ = 0;
};

}  // namespace tutti::native
