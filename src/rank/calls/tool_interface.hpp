#pragma once

#include "rank/calls/arguments.hpp"

// The library has no variables, categories or events, and says so to whoever asks.
namespace tutti::rank {

inline constinit int tool_users = 0;

inline int tool_answer(int code) { return tool_users > 0 ? code : MPI_T_ERR_NOT_INITIALIZED; }
inline constexpr auto no_such_index = [](auto... /*unused*/) { return tool_answer(MPI_T_ERR_INVALID_INDEX); };
inline constexpr auto no_such_handle = [](auto... /*unused*/) { return tool_answer(MPI_T_ERR_INVALID_HANDLE); };

inline int on_variables(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  if (session == MPI_T_PVAR_SESSION_NULL) return tool_answer(MPI_T_ERR_INVALID_SESSION);
  return tool_answer(handle == MPI_T_PVAR_ALL_HANDLES ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE);
}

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
  return tool_answer(MPI_SUCCESS);
}
inline constexpr auto& T_pvar_get_num = T_cvar_get_num;
inline constexpr auto& T_category_get_num = T_cvar_get_num;
inline constexpr auto& T_category_changed = T_cvar_get_num;
inline constexpr auto& T_event_get_num = T_cvar_get_num;
inline constexpr auto& T_source_get_num = T_cvar_get_num;

inline int T_cvar_get_index(std::string_view /*name*/, int& /*index*/) { return tool_answer(MPI_T_ERR_INVALID_NAME); }
inline constexpr auto& T_category_get_index = T_cvar_get_index;
inline constexpr auto& T_event_get_index = T_cvar_get_index;
inline int T_pvar_get_index(std::string_view name, int /*variable_class*/, int& index) {
  return T_cvar_get_index(name, index);
}

// All sessions are empty, and so alike.
inline int T_pvar_session_create(MPI_T_pvar_session& session) {
  session = reinterpret_cast<MPI_T_pvar_session>(&tool_users);
  return tool_answer(MPI_SUCCESS);
}

inline int T_pvar_session_free(MPI_T_pvar_session& session) {
  return on_variables(std::exchange(session, MPI_T_PVAR_SESSION_NULL), MPI_T_PVAR_ALL_HANDLES);
}

inline constexpr auto& T_pvar_reset = on_variables;
inline constexpr auto& T_pvar_start = on_variables;
inline constexpr auto& T_pvar_stop = on_variables;

inline constexpr auto& T_category_get_categories = no_such_index;
inline constexpr auto& T_category_get_cvars = no_such_index;
inline constexpr auto& T_category_get_events = no_such_index;
inline constexpr auto& T_category_get_info = no_such_index;
inline constexpr auto& T_category_get_num_events = no_such_index;
inline constexpr auto& T_category_get_pvars = no_such_index;
inline constexpr auto& T_cvar_get_info = no_such_index;
inline constexpr auto& T_cvar_handle_alloc = no_such_index;
inline constexpr auto& T_event_get_info = no_such_index;
inline constexpr auto& T_event_handle_alloc = no_such_index;
inline constexpr auto& T_pvar_get_info = no_such_index;
inline constexpr auto& T_pvar_handle_alloc = no_such_index;
inline constexpr auto& T_source_get_info = no_such_index;
inline constexpr auto& T_source_get_timestamp = no_such_index;

inline constexpr auto& T_cvar_handle_free = no_such_handle;
inline constexpr auto& T_cvar_read = no_such_handle;
inline constexpr auto& T_cvar_write = no_such_handle;
inline constexpr auto& T_enum_get_info = no_such_handle;
inline constexpr auto& T_enum_get_item = no_such_handle;
inline constexpr auto& T_event_callback_get_info = no_such_handle;
inline constexpr auto& T_event_callback_set_info = no_such_handle;
inline constexpr auto& T_event_copy = no_such_handle;
inline constexpr auto& T_event_get_source = no_such_handle;
inline constexpr auto& T_event_get_timestamp = no_such_handle;
inline constexpr auto& T_event_handle_free = no_such_handle;
inline constexpr auto& T_event_handle_get_info = no_such_handle;
inline constexpr auto& T_event_handle_set_info = no_such_handle;
inline constexpr auto& T_event_read = no_such_handle;
inline constexpr auto& T_event_register_callback = no_such_handle;
inline constexpr auto& T_event_set_dropped_handler = no_such_handle;
inline constexpr auto& T_pvar_handle_free = no_such_handle;
inline constexpr auto& T_pvar_read = no_such_handle;
inline constexpr auto& T_pvar_readreset = no_such_handle;
inline constexpr auto& T_pvar_write = no_such_handle;

}  // namespace anytime
}  // namespace tutti::rank
