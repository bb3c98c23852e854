// The functions through which the preloaded library passes calls while a real job is recorded.
#include <dlfcn.h>
#include <fmt/core.h>

#include <atomic>

#include "native/backend/signatures.hpp"
#include "native/record/file_calls.hpp"
#include "native/record/window_calls.hpp"
#include "support/error.hpp"

namespace tutti::native {
namespace {

using namespace signatures;
using Ints = const int*;

const void* (*find_caller)() = nullptr;
void (*fail_process)() = nullptr;
bool has_recorded = false;
std::atomic<bool> is_any_thread_in_call = false;
// The library and Tutti's collectives make calls of their own.
[[gnu::tls_model("initial-exec")]] thread_local bool is_in_call = false;

// Going on would spend the job's time on a recording that cannot be written.
[[noreturn]] void end_job(const char* call, std::string_view cause) {
  fmt::print(stderr, "tutti: cannot record {} {}\n", call, cause);
  fail_process();
  PMPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

// With room for any function's arguments, since the library's own calls of it are passed on.
template <typename... Words>
int refuse_with(Next<Words...> /*next*/, Words... /*arguments*/) {
  throw InputError("in a real job; run without --record");
}
using Word = void*;
constexpr auto& refuse = refuse_with<Word, Word, Word, Word, Word, Word, Word, Word, Word>;

template <typename... Parameters>
int initialise(Next<Parameters...> next, Parameters... arguments) {
  return after(next(arguments...), [] {
    int level = 0;
    PMPI_Query_thread(&level);
    process = new RecordedProcess(level == MPI_THREAD_MULTIPLE);
  });
}

int finalize(Next<> next) {
  const std::unique_ptr<RecordedProcess> ended(std::exchange(process, nullptr));
  has_recorded = true;
  ended->recorder.add(record::Record{record::Verb::finalize});
  const record::Extent directory = ended->recorder.finish();
  join_parts(std::move(ended->file), directory, ended->recorder.elapsed());
  return next();
}

void receive_now(Handles::Operation receive, const MPI_Status& status, Handles::Operation send = {}) {
  handles().start(receive);
  handles().start(send);
  handles().collect(receive, status);
  handles().collect(send, status);
  handles().end_wait();
}

// MPICH gives such a request no status, so a wildcard stays one.
void keep_exchange(Count count, Type type, int to, int tag, int from, int from_tag, MPI_Comm comm,
                   MPI_Request request) {
  handles().keep(Handles::exchange(handles().send(count, type, to, tag, comm, SendMode::standard),
                                   {handles().receive(from, from_tag, comm).record}),
                 request);
}

Handles::Operation persistent(Handles::Operation operation) {
  operation.is_persistent = true;
  return operation;
}

// For counts N of either width.
template <typename N>
struct Handlers {
  using Send = Next<const void*, N, Type, int, int, MPI_Comm>;
  using StartSend = Next<const void*, N, Type, int, int, MPI_Comm, MPI_Request*>;
  template <typename Last>
  using Receive = Next<void*, N, Type, int, int, MPI_Comm, Last*>;
  template <typename Last>
  using ReceiveClaimed = Next<void*, N, Type, MPI_Message*, Last*>;

  template <SendMode mode>
  static int send(Send next, const void* data, N count, Type type, int peer, int tag, MPI_Comm comm) {
    return after(next(data, count, type, peer, tag, comm),
                 [&] { handles().run_blocking(handles().send(count, type, peer, tag, comm, mode)); });
  }

  template <SendMode mode>
  static int start_send(StartSend next, const void* data, N count, Type type, int peer, int tag, MPI_Comm comm,
                        MPI_Request* request) {
    return after(next(data, count, type, peer, tag, comm, request),
                 [&] { handles().keep(handles().send(count, type, peer, tag, comm, mode), *request); });
  }

  template <SendMode mode>
  static int prepare_send(StartSend next, const void* data, N count, Type type, int peer, int tag, MPI_Comm comm,
                          MPI_Request* request) {
    return after(next(data, count, type, peer, tag, comm, request),
                 [&] { handles().keep(persistent(handles().send(count, type, peer, tag, comm, mode)), *request); });
  }

  static int receive(Receive<MPI_Status> next, void* data, N count, Type type, int peer, int tag, MPI_Comm comm,
                     MPI_Status* status) {
    return after(next(data, count, type, peer, tag, comm, status = or_own(status)),
                 [&] { receive_now(handles().receive(peer, tag, comm), *status); });
  }

  static int start_receive(Receive<MPI_Request> next, void* data, N count, Type type, int peer, int tag, MPI_Comm comm,
                           MPI_Request* request) {
    return after(next(data, count, type, peer, tag, comm, request),
                 [&] { handles().keep(handles().receive(peer, tag, comm), *request); });
  }

  static int prepare_receive(Receive<MPI_Request> next, void* data, N count, Type type, int peer, int tag,
                             MPI_Comm comm, MPI_Request* request) {
    return after(next(data, count, type, peer, tag, comm, request),
                 [&] { handles().keep(persistent(handles().receive(peer, tag, comm)), *request); });
  }

  static int send_and_receive(
      Next<const void*, N, Type, int, int, void*, N, Type, int, int, MPI_Comm, MPI_Status*> next, const void* data,
      N count, Type type, int to, int tag, void* room, N room_count, Type room_type, int from, int from_tag,
      MPI_Comm comm, MPI_Status* status) {
    status = or_own(status);
    return after(next(data, count, type, to, tag, room, room_count, room_type, from, from_tag, comm, status), [&] {
      receive_now(handles().receive(from, from_tag, comm), *status,
                  handles().send(count, type, to, tag, comm, SendMode::standard));
    });
  }

  static int send_and_replace(Next<void*, N, Type, int, int, int, int, MPI_Comm, MPI_Status*> next, void* data, N count,
                              Type type, int to, int tag, int from, int from_tag, MPI_Comm comm, MPI_Status* status) {
    return after(next(data, count, type, to, tag, from, from_tag, comm, status = or_own(status)), [&] {
      receive_now(handles().receive(from, from_tag, comm), *status,
                  handles().send(count, type, to, tag, comm, SendMode::standard));
    });
  }

  static int start_exchange(Next<const void*, N, Type, int, int, void*, N, Type, int, int, MPI_Comm, MPI_Request*> next,
                            const void* data, N count, Type type, int to, int tag, void* room, N room_count,
                            Type room_type, int from, int from_tag, MPI_Comm comm, MPI_Request* request) {
    return after(next(data, count, type, to, tag, room, room_count, room_type, from, from_tag, comm, request),
                 [&] { keep_exchange(count, type, to, tag, from, from_tag, comm, *request); });
  }

  static int start_replacement(Next<void*, N, Type, int, int, int, int, MPI_Comm, MPI_Request*> next, void* data,
                               N count, Type type, int to, int tag, int from, int from_tag, MPI_Comm comm,
                               MPI_Request* request) {
    return after(next(data, count, type, to, tag, from, from_tag, comm, request),
                 [&] { keep_exchange(count, type, to, tag, from, from_tag, comm, *request); });
  }

  static int receive_claimed(ReceiveClaimed<MPI_Status> next, void* data, N count, Type type, MPI_Message* message,
                             MPI_Status* status) {
    MPI_Message claimed = *message;
    return after(next(data, count, type, message, status = or_own(status)),
                 [&] { receive_now(handles().claimed_receive(claimed), *status); });
  }

  static int start_claimed_receive(ReceiveClaimed<MPI_Request> next, void* data, N count, Type type,
                                   MPI_Message* message, MPI_Request* request) {
    MPI_Message claimed = *message;
    return after(next(data, count, type, message, request),
                 [&] { handles().keep(handles().claimed_receive(claimed), *request); });
  }
};

template <bool sends>
int prepare_partitions(Next<void*, int, MPI_Count, Type, int, int, MPI_Comm, MPI_Info, MPI_Request*> next, void* data,
                       int partitions, MPI_Count count, Type type, int peer, int tag, MPI_Comm comm, MPI_Info info,
                       MPI_Request* request) {
  return after(next(data, partitions, count, type, peer, tag, comm, info, request), [&] {
    const Handles::Operation message =
        sends ? handles().send(partitions * count, type, peer, tag, comm, {}) : handles().receive(peer, tag, comm);
    handles().keep(handles().partitioned(message, partitions, comm), *request);
  });
}

int mark_one(Next<int, MPI_Request> next, int partition, MPI_Request request) {
  return after(next(partition, request), [&] { handles().mark_ready(request, 1); });
}

int mark_range(Next<int, int, MPI_Request> next, int first, int last, MPI_Request request) {
  return after(next(first, last, request), [&] { handles().mark_ready(request, last - first + 1); });
}

int mark_list(Next<int, Ints, MPI_Request> next, int length, Ints partitions, MPI_Request request) {
  return after(next(length, partitions, request), [&] { handles().mark_ready(request, length); });
}

// Waiting for it counts as computation.
int start_generalised(Next<Word, Word, Word, Word, MPI_Request*> next, Word query, Word free, Word cancel, Word state,
                      MPI_Request* request) {
  return after(next(query, free, cancel, state, request), [&] { handles().keep({}, *request); });
}

int probe(Next<int, int, MPI_Comm, MPI_Status*> next, int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  return after(next(peer, tag, comm, status = or_own(status)), [&] { handles().probe(comm, *status, true, nullptr); });
}

int claim(Next<int, int, MPI_Comm, MPI_Message*, MPI_Status*> next, int peer, int tag, MPI_Comm comm,
          MPI_Message* message, MPI_Status* status) {
  return after(next(peer, tag, comm, message, status = or_own(status)),
               [&] { handles().probe(comm, *status, true, message); });
}

void end_probe(bool has_found, MPI_Comm comm, const MPI_Status& status, const MPI_Message* message) {
  process->recorder.note_poll(has_found);
  if (has_found) handles().probe(comm, status, false, message);
}

int try_probe(Next<int, int, MPI_Comm, int*, MPI_Status*> next, int peer, int tag, MPI_Comm comm, int* flag,
              MPI_Status* status) {
  return after(next(peer, tag, comm, flag, status = or_own(status)),
               [&] { end_probe(*flag != 0, comm, *status, nullptr); });
}

int try_claim(Next<int, int, MPI_Comm, int*, MPI_Message*, MPI_Status*> next, int peer, int tag, MPI_Comm comm,
              int* flag, MPI_Message* message, MPI_Status* status) {
  return after(next(peer, tag, comm, flag, message, status = or_own(status)),
               [&] { end_probe(*flag != 0, comm, *status, message); });
}

int start_all(Next<int, MPI_Request*> next, int count, MPI_Request* requests) {
  // Open MPI may give a persistent request another handle as it starts.
  process->requests.assign(requests, requests + std::max(0, count));
  return after(next(count, requests), [&] {
    for (std::size_t i = 0; i < process->requests.size(); ++i) handles().restart(process->requests[i], requests[i]);
  });
}

int start_one(Next<MPI_Request*> next, MPI_Request* request) {
  MPI_Request before = *request;
  return after(next(request), [&] { handles().restart(before, *request); });
}

int free_request(Next<MPI_Request*> next, MPI_Request* request) {
  MPI_Request freed = *request;
  return after(next(request), [&] { handles().forget(freed); });
}

int cancel(Next<MPI_Request*> next, MPI_Request* request) {
  return after(next(request), [&] { handles().operation_of(*request).may_be_cancelled = true; });
}

// Notes the handles, and gives the statuses to pass on.
MPI_Status* begin_completion(int count, const MPI_Request* requests, MPI_Status* statuses, int status_count) {
  process->requests.assign(requests, requests + std::max(0, count));
  return or_own(statuses, status_count);
}

// `completed` requests have statuses: those at `indices`, or else the first.
void end_completion(bool is_poll, int completed, const int* indices, const MPI_Status* statuses) {
  if (completed == MPI_UNDEFINED || (indices != nullptr && completed > 0 && *indices == MPI_UNDEFINED)) return;
  if (is_poll) process->recorder.note_poll(completed > 0);
  for (int i = 0; i < completed; ++i)
    handles().collect(process->requests[to_size(indices != nullptr ? indices[i] : i)], statuses[i]);
  handles().end_wait(is_poll || indices != nullptr);
}

int wait_one(Next<MPI_Request*, MPI_Status*> next, MPI_Request* request, MPI_Status* status) {
  status = begin_completion(1, request, status, 1);
  return after(next(request, status), [&] { end_completion(false, 1, nullptr, status); });
}

int test_one(Next<MPI_Request*, int*, MPI_Status*> next, MPI_Request* request, int* flag, MPI_Status* status) {
  status = begin_completion(1, request, status, 1);
  return after(next(request, flag, status), [&] { end_completion(true, *flag != 0 ? 1 : 0, nullptr, status); });
}

int wait_all(Next<int, MPI_Request*, MPI_Status*> next, int count, MPI_Request* requests, MPI_Status* statuses) {
  statuses = begin_completion(count, requests, statuses, count);
  return after(next(count, requests, statuses), [&] { end_completion(false, count, nullptr, statuses); });
}

int test_all(Next<int, MPI_Request*, int*, MPI_Status*> next, int count, MPI_Request* requests, int* flag,
             MPI_Status* statuses) {
  statuses = begin_completion(count, requests, statuses, count);
  return after(next(count, requests, flag, statuses),
               [&] { end_completion(true, *flag != 0 ? count : 0, nullptr, statuses); });
}

int wait_any(Next<int, MPI_Request*, int*, MPI_Status*> next, int count, MPI_Request* requests, int* index,
             MPI_Status* status) {
  status = begin_completion(count, requests, status, 1);
  return after(next(count, requests, index, status), [&] { end_completion(false, 1, index, status); });
}

int test_any(Next<int, MPI_Request*, int*, int*, MPI_Status*> next, int count, MPI_Request* requests, int* index,
             int* flag, MPI_Status* status) {
  status = begin_completion(count, requests, status, 1);
  return after(next(count, requests, index, flag, status),
               [&] { end_completion(true, *flag != 0 ? 1 : 0, index, status); });
}

template <bool is_poll>
int complete_some(Next<int, MPI_Request*, int*, int*, MPI_Status*> next, int count, MPI_Request* requests,
                  int* completed, int* indices, MPI_Status* statuses) {
  statuses = begin_completion(count, requests, statuses, count);
  return after(next(count, requests, completed, indices, statuses),
               [&] { end_completion(is_poll, *completed, indices, statuses); });
}

template <auto arguments_of, auto describe = &Handles::collective>
struct CollectiveHandler;

template <typename... Parameters, UserCall (*arguments_of)(Parameters...), auto describe>
struct CollectiveHandler<arguments_of, describe> {
  static Handles::Operation operation(Parameters... arguments) {
    return (handles().*describe)(arguments_of(arguments...));
  }
  static int blocking(Next<Parameters...> next, Parameters... arguments) {
    return after(next(arguments...), [&] { handles().run_blocking(operation(arguments...)); });
  }
  static int start(Next<Parameters..., MPI_Request*> next, Parameters... arguments, MPI_Request* request) {
    return after(next(arguments..., request), [&] { handles().keep(operation(arguments...), *request); });
  }
  static int prepare(Next<Parameters..., MPI_Info, MPI_Request*> next, Parameters... arguments, MPI_Info info,
                     MPI_Request* request) {
    return after(next(arguments..., info, request), [&] {
      handles().keep_persistent_collective(operation(arguments...), arguments_of(arguments...).comm, *request);
    });
  }
};

// Making a communicator is timed as a barrier.
template <typename... Parameters>
struct Constructor {
  static int create(Next<MPI_Comm, Parameters..., MPI_Comm*> next, MPI_Comm parent, Parameters... arguments,
                    MPI_Comm* made) {
    return after(next(parent, arguments..., made), [&] {
      handles().synchronise(*handles().communicator_of(parent));
      handles().add_communicator(parent, *made, *made);
    });
  }

  static int create_among_members(Next<Parameters..., MPI_Comm*> next, Parameters... arguments, MPI_Comm* made) {
    return after(next(arguments..., made), [&] { handles().meet_in(*made); });
  }

  static int start_duplicate(Next<MPI_Comm, Parameters..., MPI_Comm*, MPI_Request*> next, MPI_Comm parent,
                             Parameters... arguments, MPI_Comm* made, MPI_Request* request) {
    return after(next(parent, arguments..., made, request), [&] {
      handles().keep(Handles::internal_barrier(*handles().communicator_of(parent)), *request);
      handles().add_communicator(parent, *made, parent);
    });
  }
};

int free_communicator(Next<MPI_Comm*> next, MPI_Comm* comm) {
  MPI_Comm freed = *comm;
  return after(next(comm), [&] { handles().remove_communicator(freed); });
}

// Says whether the call is the program's own, and is to be recorded.
bool enter_call(const char* name) {
  if (is_in_call) return false;
  if (process == nullptr && !std::string_view(name).starts_with("MPI_Init")) {
    if (std::string_view(name) == "MPI_Comm_create_from_group" && !has_recorded) end_job(name, "before MPI_Init");
    return false;
  }
  if (is_any_thread_in_call.exchange(true)) end_job(name, "while another thread is in MPI");
  is_in_call = true;
  if (process != nullptr) process->recorder.enter(name, find_caller());
  return true;
}

int leave_call(int code) {
  if (process != nullptr) process->recorder.leave();
  is_in_call = false;
  is_any_thread_in_call.store(false, std::memory_order_release);
  return code;
}

template <typename Argument>
bool fits_in_int(Argument argument) {
  if constexpr (std::same_as<Argument, Wide>) return std::in_range<int>(argument);
  return true;
}

template <int number, auto handler>
struct Entry;

template <int number, typename... Parameters, int (*handler)(Next<Parameters...>, Parameters...)>
struct Entry<number, handler> {
  static inline std::atomic<Next<Parameters...>> next;
  static inline const char* name;
  static inline bool is_narrowed;

  static int call(Parameters... arguments) {
    if (next.load() == nullptr) end_job(name, "since the MPI library lacks it");
    if (is_narrowed && !(fits_in_int(arguments) && ...)) return MPI_ERR_COUNT;
    if (!enter_call(name)) return next.load()(arguments...);
    try {
      return leave_call(handler(next, arguments...));
    } catch (const std::runtime_error& error) {
      end_job(name, error.what());
    }
  }

  // mpi4py calls the large-count form wherever its name exists. A count that fits is passed alike in either width,
  // but an array of counts is not.
  static void* bind(void* library, const char* call_name, void* function) {
    const std::string_view wide = name = call_name;
    is_narrowed = function == nullptr && wide.ends_with("_c") && !(std::same_as<Parameters, const Wide*> || ...);
    if (is_narrowed) function = dlsym(library, fmt::format("P{}", wide.substr(0, wide.size() - 2)).c_str());
    next = reinterpret_cast<Next<Parameters...>>(function);
    return reinterpret_cast<void*>(call);
  }
};

struct NamedEntry {
  const char* name;
  void* (*bind)(void* library, const char* name, void* function);
};

#define CALL(name, ...) NamedEntry{"MPI_" #name, Entry<__COUNTER__, &__VA_ARGS__>::bind},
#define SERVED CALL
constexpr NamedEntry named_entries[] = {
#include "native/record/calls.inc"
};

}  // namespace
}  // namespace tutti::native

// The function to call in place of `next`, which stands for the PMPI_ function `name` of `library`.
extern "C" [[gnu::visibility("default")]] void* tutti_record_entry(void* library, const char* name, void* next,
                                                                   const void* (*caller)(), void (*fail)()) {
  using namespace tutti::native;
  find_caller = caller;
  fail_process = fail;
  const auto is_named = [&](const NamedEntry& entry) { return std::string_view(entry.name) == name + 1; };
  const NamedEntry& entry = *std::ranges::find_if(named_entries, is_named);
  return entry.bind(library, entry.name, next);
}
