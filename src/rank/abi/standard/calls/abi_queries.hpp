#pragma once

#include <bit>
#include <cstring>

#include "rank/calls/info.hpp"

namespace tutti::rank {

// What a Fortran binding has said of its compiler.
inline constinit Info* fortran_info = nullptr;
struct FortranBooleans {
  std::array<std::byte, 16> yes, no;
};
inline constinit std::array<std::optional<FortranBooleans>, 5> fortran_booleans;

inline std::optional<FortranBooleans>& booleans_of_size(int size) {
  const auto bytes = static_cast<unsigned>(size);
  if (!std::has_single_bit(bytes) || bytes > 16) fail(Fault::argument, "no LOGICAL has {} bytes", size);
  return fortran_booleans[to_size(std::countr_zero(bytes))];
}

[[noreturn]] inline void reject_second_setting() {
  throw Error{Fault::other, "this has been set before", {}, MPI_ERR_ABI};
}

namespace anytime {

inline void Abi_get_version(int& major, int& minor) {
  major = MPI_ABI_VERSION;
  minor = MPI_ABI_SUBVERSION;
}

inline void Abi_get_info(Handles<Info> result) {
  const auto info = make<Info>();
  info->set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  info->set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  info->set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  result.set(info);
}

inline void Abi_get_fortran_info(Handles<Info> result) {
  if (!fortran_info) return result.clear();
  Info_dup(*fortran_info, result);
}

inline void Abi_set_fortran_info(const Info& info) {
  if (fortran_info) reject_second_setting();
  fortran_info = make_predefined(make<Info>());
  fortran_info->hints = info.hints;
}

inline void Abi_get_fortran_booleans(int size, void* yes, void* no, int& is_set) {
  const auto& booleans = booleans_of_size(size);
  is_set = booleans.has_value();
  if (!booleans) return;
  std::memcpy(yes, booleans->yes.data(), to_size(size));
  std::memcpy(no, booleans->no.data(), to_size(size));
}

inline void Abi_set_fortran_booleans(int size, void* yes, void* no) {
  auto& booleans = booleans_of_size(size);
  if (booleans) reject_second_setting();
  std::memcpy(booleans.emplace().yes.data(), yes, to_size(size));
  std::memcpy(booleans->no.data(), no, to_size(size));
}

}  // namespace anytime
}  // namespace tutti::rank
