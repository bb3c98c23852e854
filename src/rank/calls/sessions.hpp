#pragma once

#include <array>

#include "rank/calls/communicators.hpp"
#include "rank/calls/environment.hpp"
#include "rank/calls/error_handling.hpp"

namespace tutti::rank {

inline constexpr std::array<std::pair<int, std::string_view>, 4> thread_level_names = {{
    {MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
    {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
    {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
    {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"},
}};

inline int thread_level_in(const Info* hints) {
  const auto name = hints ? hints->value_of("thread_level") : std::nullopt;
  if (!name) return highest_thread_level;
  const auto level = std::ranges::find(thread_level_names, *name, &std::pair<int, std::string_view>::second);
  if (level == thread_level_names.end()) fail(Fault::argument, "\"{}\" is not a thread level", *name);
  return level->first;
}

inline Ref<Group> process_set(std::string_view name) {
  if (same_name(name, world_process_set)) return &Communicator::world().group();
  if (!same_name(name, self_process_set)) fail(Fault::argument, "there is no process set \"{}\"", name);
  return make<Group>(client::world_rank(), 1);
}

// For a constructor that is given the error handler of what it makes, which also gets the constructor's own errors.
template <class Owner>
void construct_with_handler(ErrorHandler* handler, Handles<Owner> result, const auto& construct) {
  const auto before = make<ErrorContext>();
  if (handler) ErrorHandlerCalls<Owner>::set_on(*before, *handler);
  raising_on(*before, [&] {
    result.clear();
    const Ref<Owner> made = construct();
    if (made) made->error_handler = handler;
    result.set(made);
  });
}

inline int tag_of_text(std::string_view text) {
  if (text.size() > MPI_MAX_STRINGTAG_LEN)
    fail(Fault::argument, "a tag has at most {} characters", MPI_MAX_STRINGTAG_LEN);
  return static_cast<int>(std::hash<std::string_view>()(text) % largest_tag);
}

// Its tag is negative, and so none that MPI_Comm_create_group can have.
inline Ref<Communicator> communicator_of(Group& members, int tag) {
  return Communicator::everyone().subset_among(members, -1 - tag);
}

namespace anytime {

inline constexpr auto& Session_create_errhandler = ErrorHandlerCalls<Session>::create;

inline void Session_init(const Info* hints, ErrorHandler* handler, Handles<Session> result) {
  construct_with_handler(handler, result, [&] {
    const int required = thread_level_in(hints);
    return make<Session>(std::min(required, highest_thread_level), required == MPI_THREAD_MULTIPLE);
  });
}

}  // namespace anytime

namespace local {

inline constexpr auto& Session_set_errhandler = ErrorHandlerCalls<Session>::set;
inline constexpr auto& Session_get_errhandler = ErrorHandlerCalls<Session>::get;
inline constexpr auto& Session_call_errhandler = ErrorHandlerCalls<Session>::call;

inline void Session_finalize(Handles<Session> session) {
  session[0].finalize();
  session.free();
}

inline void Session_get_info(const Session& session, Handles<Info> result) {
  const auto hints = make<Info>();
  for (const auto& [level, name] : thread_level_names) {
    if (level == session.thread_level) hints->set("thread_level", name);
  }
  hints->set("mpi_memory_alloc_kinds", "mpi,system");
  result.set(hints);
}

inline void Session_get_num_psets(Session& /*session*/, Info* /*hints*/, int& count) { count = 2; }

inline void Session_get_nth_pset(Session& /*session*/, Info* /*hints*/, int index, int& capacity, Pointer<char> name) {
  const std::string_view text =
      rank_below(2, index, "number of the process set", Fault::argument) == 0 ? world_process_set : self_process_set;
  if (non_negative(capacity, "length", Fault::argument) > 0) write_text(text, name, capacity);
  capacity = static_cast<int>(text.size()) + 1;
}

inline void Session_get_pset_info(Session& /*session*/, std::string_view name, Handles<Info> result) {
  const auto hints = make<Info>();
  hints->set("mpi_size", fmt::format("{}", process_set(name)->size()));
  result.set(hints);
}

inline void Group_from_session_pset(Session& /*session*/, std::string_view name, Handles<Group> result) {
  result.clear();
  result.set(process_set(name));
}

}  // namespace local

namespace communicating {

inline void Comm_create_from_group(In<Group> members, std::string_view tag, const Info* hints, ErrorHandler* handler,
                                   Handles<Communicator> result) {
  construct_with_handler(handler, result, [&] {
    Ref<Communicator> made = counted(communicator_of(members, tag_of_text(tag)));
    if (made && hints) made->hints = hints_in_use(nullptr, hints);
    return made;
  });
}

// The remote group matters on the leader only.
inline void Intercomm_create_from_groups(In<Group> members, int leader, In<Group> remote, int remote_leader,
                                         std::string_view tag_text, const Info* hints, ErrorHandler* handler,
                                         Handles<Communicator> result) {
  construct_with_handler(handler, result, [&]() -> Ref<Communicator> {
    const Group* const others = remote;
    if (others && others->size() == 0) return nullptr;
    const int tag = tag_of_text(tag_text);
    const Ref<Communicator> side = communicator_of(members, tag);
    if (!side) return nullptr;
    if (side->rank() == leader) {
      const Group& group = remote;
      remote_leader = group.world_rank(rank_below(group.size(), remote_leader, "remote leader"));
    }
    Ref<Communicator> made = counted(side->connect(leader, &Communicator::everyone(), remote_leader, tag));
    if (hints) made->hints = hints_in_use(nullptr, hints);
    return made;
  });
}

}  // namespace communicating
}  // namespace tutti::rank
