#pragma once

#include "rank/calls/arguments.hpp"

// The library has no control or performance variables, and says so to whoever asks.
namespace tutti::rank {

inline constinit int tool_users = 0;

namespace anytime {

inline int T_init_thread(int required, int& provided) {
  provided = std::min<int>(required, MPI_THREAD_SERIALIZED);
  ++tool_users;
  return MPI_SUCCESS;
}

inline int T_finalize() {
  if (tool_users == 0) return MPI_T_ERR_NOT_INITIALIZED;
  --tool_users;
  return MPI_SUCCESS;
}

inline int T_cvar_get_num(int& count) {
  count = 0;
  return tool_users > 0 ? MPI_SUCCESS : MPI_T_ERR_NOT_INITIALIZED;
}
inline constexpr auto& T_pvar_get_num = T_cvar_get_num;
inline constexpr auto& T_category_get_num = T_cvar_get_num;

inline int T_cvar_get_index(std::string_view /*name*/, int& /*index*/) {
  return tool_users > 0 ? MPI_T_ERR_INVALID_NAME : MPI_T_ERR_NOT_INITIALIZED;
}
inline constexpr auto& T_category_get_index = T_cvar_get_index;
inline int T_pvar_get_index(std::string_view name, int /*variable_class*/, int& index) {
  return T_cvar_get_index(name, index);
}

}  // namespace anytime
}  // namespace tutti::rank
