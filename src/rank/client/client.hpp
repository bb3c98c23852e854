#pragma once

#include <functional>
#include <optional>
#include <string>

#include "protocol/client.hpp"
#include "rank/threads/library_lock.hpp"

// A rank's only way to the engine. It deals in packed bytes and processes, and knows nothing of any MPI ABI.
// Any thread may use it inside an InCall, and others go on while it waits.
namespace tutti::client {

using protocol::any_source;
using protocol::any_tag;
using protocol::CollectiveCall;
using protocol::Context;
using protocol::Transfer;

// Life cycle

// Whether `tutti run` started this process as a rank. Usable before attach().
bool launched();
// `wants_threads` if the program asked for MPI_THREAD_MULTIPLE.
void attach(bool wants_threads);
// A later session has asked for it.
void allow_threads();
// Returns once every rank of the job, and of those connected to it, has called it.
void finalize();
// Ends the whole run: the engine prints the message with the rank's number and exits with `status`.
[[noreturn]] void abort(int status, std::string_view message);
// A fault of the program that does not end the run. The engine prints each text once, at the end unless it is urgent.
void warn(std::string_view text, bool is_urgent = false);

// Over the whole run: see protocol/ids.hpp.
Rank world_rank();
const protocol::JobMembership& job();
Rank universe_size();
pid_t engine_pid();
// Equal for the ranks that share a node.
std::int32_t host_of(Rank world_rank);
std::string_view host_name();
bool measures_computation();

// Time

// Spans an MPI call that communicates or does real work: the computation before it is charged to the thread, and the
// time inside is not. It holds the library's lock and the thread's turn. Needed around everything below, apart from
// read_clock() and sleep(). Nested ones do nothing.
class InCall {
 public:
  enum class Need : std::uint8_t { turn, turn_unless_finalized, turn_if_alone };

  // `site` is the address that the call returns to, or null if that is not known.
  explicit InCall(const char* name, const void* site = nullptr, Need need = Need::turn);
  InCall(const InCall&) = delete;
  InCall& operator=(const InCall&) = delete;
  ~InCall();

  bool has_turn() const { return has_turn_; }

 private:
  threads::InLibrary in_library_;
  bool has_turn_ = true;
};

// The name of the outermost one.
const char* current_call();

// The thread's simulated time. Reading it takes a little time, so that a loop that watches the clock ends.
Seconds read_clock();
// The rank's, for free. After finalize() it stands still.
Seconds present_clock();
// Returns what is left if the rank has finalized meanwhile.
Seconds sleep(Seconds duration);
// Whether several threads have called MPI or slept. It needs no InCall.
bool has_several_callers();
// Waits until the other ranks have done all that they do before this one's time.
void catch_up();
// Lets the other ranks go on until there is something to read, since one of them may have to write it.
void await_input(int descriptor);

// Computation that the program declares

void compute_for(Seconds duration);
// All that has been charged, measured or declared.
Seconds computed_so_far();
// Stops or restarts the measuring.
void charge_cpu_time(bool charges);
double seconds_per_cpu_second();
// Whether the rank has less than a core, so that computing involves the engine.
bool shares_core();
// While it is set, a call that communicates ends the run. Returns the previous setting.
bool refuse_communication(bool refuses);

// Communicators. An intercommunicator needs only a context that both sides agree on.

// Every member declares a communicator before its first collective call on it. Neither waits.
void declare_communicator(Context context, std::span<const Rank> world_ranks);
void declare_duplicate(Context context, Context original);
void release_communicator(Context context);

struct Split {
  Context context;  // declared already
  std::vector<Rank> world_ranks;
};
// MPI_Comm_split by the member `rank` of the `size` in `parent`. A negative colour gives no ranks.
Split split_communicator(Context parent, Rank rank, Rank size, int colour, int key);

// Other jobs. Each waits for the engine's answer.

struct Answer {
  protocol::Result result;
  std::string text;
};
Answer spawn(std::string_view applications);
Answer use_port(const protocol::PortFields& use, std::string_view names);

// Transfers. None of the functions that post one waits for it.

struct Envelope {
  Context context;
  protocol::ProcessId peer;  // or any_source
  int tag;

  auto operator<=>(const Envelope&) const = default;
};

void post_send(Transfer& transfer, Context context, const protocol::MessageFields& message,
               std::span<const std::byte> data);
void post_receive(Transfer& transfer, const Envelope& envelope, std::span<std::byte> into);
void post_claimed_receive(Transfer& transfer, protocol::OperationId claim, std::span<std::byte> into);
void post_collective(Transfer& transfer, const CollectiveCall& call);
// The next sends and receives make up one collective call.
void announce_direct_collective(Context context, const protocol::DirectFields& call);
void post_storage(Transfer& transfer, Context file, const protocol::StorageFields& access);
// Waits for the access, and gives the bytes of its result.
Count use_storage(Context file, const protocol::StorageFields& access);
// Ends a send or receive that has not been matched yet, as cancelled. Anything else goes on.
void cancel(Transfer& transfer);

void wait_all(protocol::Transfers transfers);
// Blocks until some transfer of the process is done, which need not be one of these, or until another thread has made
// `or_else` true.
void wait_any(protocol::Transfers transfers, std::function<bool()> or_else = {});
// Spends the time of one poll for these transfers, and learns which are done by then.
void poll(protocol::Transfers transfers);
// Spends the time of looking through an array of so many requests.
void pay_for_scan(std::size_t requests);
// Spends the time of packing or unpacking `bytes` that lie in so many runs.
void pay_for_packing(Count runs, Bytes bytes);
// Charges the CPU time of finishing a transfer. Call it when the program is told that the transfer is done.
void collect(Transfer& transfer);

// Windows. Each goes by the context of a communicator that it has to itself.

void change_window(Context window, const protocol::WindowFields& change, std::span<const std::byte> layout = {});
void post_access(Transfer& transfer, Context window, const protocol::AccessFields& access,
                 std::span<const std::byte> data, std::span<std::byte> into);
void post_lock(Transfer& transfer, Context window, const protocol::LockFields& lock);
// Whether so many bytes have left the program's buffer as soon as they are posted.
bool is_sent_at_once(Bytes bytes);
// Between these, loops may be waiting for its memory. `shared` is what the ranks map of it, if anything.
void watch_window(std::span<const std::byte> shared);
void unwatch_window(std::span<const std::byte> shared);
// Lets time pass for a loop that makes no call. One that counts, and so may be computing, waits at most `limit` in all.
void spin(std::optional<Seconds> limit);

// Probes

// With `claim` the message is taken out of matching. Without `block` it spends the time of one poll.
std::optional<protocol::Result> probe(const Envelope& envelope, bool block, bool claim);

}  // namespace tutti::client
