#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "collective/collective.hpp"
#include "protocol/operation.hpp"

// A rank's only way to the engine. It deals in packed bytes and world ranks, and knows nothing of any MPI ABI.
// One thread at a time may use it.
namespace tutti::client {

// Life cycle

// Whether `tutti run` started this process as a rank. Usable before attach().
bool launched();
void attach();
// Returns once every transfer that the rank has posted is known to the engine.
void finalize();
// Ends the whole run: the engine prints the message with the rank's number and exits with `status`.
[[noreturn]] void abort(int status, std::string_view message);

Rank world_rank();
Rank world_size();
// Equal for the ranks that share a node.
std::int32_t host_of(Rank world_rank);
std::string_view host_name();

// Time

// Spans an MPI call that communicates or does real work: the computation before it is charged to the rank, and the
// time inside is not. Needed around everything below. Nested ones do nothing. It costs two system calls when
// computation is measured, so leave it out of trivial getters.
class InCall {
 public:
  explicit InCall(const char* name);
  InCall(const InCall&) = delete;
  InCall& operator=(const InCall&) = delete;
  ~InCall();
};

// The simulated time. Reading it takes a little time, so that a loop that watches the clock ends.
Seconds read_clock();
// After finalize(): the time of that call. Any thread may ask, and may have to wait for the engine to get there.
Seconds final_clock();
void sleep(Seconds duration);

// Communicators

// Names a communicator to the engine. An intercommunicator needs only a context that both sides agree on.
enum class Context : std::uint64_t { world = 1 };

// A context that every rank derives alike from the same arguments, and that differs from all others.
Context derive_context(Context parent, std::uint64_t salt);
// Every member declares a communicator before its first collective call on it. Neither waits.
void declare_communicator(Context context, std::span<const Rank> world_ranks);
void declare_duplicate(Context context, Context original);
void release_communicator(Context context);

struct Split {
  Context context;  // declared already
  std::vector<Rank> world_ranks;
};
// MPI_Comm_split by the member `rank` of `parent`. A negative colour gives no ranks.
Split split_communicator(Context parent, Rank rank, int colour, int key);

// Transfers

inline constexpr Rank any_source = -1;
inline constexpr int any_tag = -1;  // matches tags from 0 up: those below -1 are for the library's own messages

struct Envelope {
  Context context;
  Rank peer;  // as a world rank, or any_source
  int tag;
  Rank sender_rank = 0;  // for a send: what the receiver's status will call this rank
};

struct Outcome {
  Rank sender_rank = 0;
  int tag = 0;
  Bytes bytes = 0;  // sent; if that is more than the receive had room for, the rest was dropped
  bool cancelled = false;
};

// A send, receive or collective call in progress. It and the bytes that it fills must stay in place until it is done.
// What it sends is copied as it is posted. It may be posted again once done.
class Transfer {
 public:
  bool done = true;
  Outcome outcome;
  Seconds unpaid_overhead = 0;  // see collect()
  std::uint32_t ticket = 0;     // the link's own
  std::uint64_t serial = 0;     // likewise

  // Called inside whichever link function learns that it is done, the posting one included. The link does not touch
  // the transfer afterwards. It must not call the link.
  virtual void on_done() {}

 protected:
  ~Transfer() = default;
};

enum class Mode : std::uint8_t { standard, synchronous, buffered };

// `blocking` tells MPI_Send from MPI_Isend, which differ in cost; neither waits here.
void post_send(Transfer& transfer, const Envelope& envelope, std::span<const std::byte> data, Mode mode, bool blocking);
void post_receive(Transfer& transfer, const Envelope& envelope, std::span<std::byte> into);
// Ends a receive that has not been matched yet, as cancelled. Anything else goes on.
void cancel(Transfer& transfer);

// Blocks until at least `needed` of the transfers are done.
void wait(std::span<Transfer* const> transfers, std::size_t needed);
// Spends the time of one poll, and says whether at least `needed` are done by then.
bool test(std::span<Transfer* const> transfers, std::size_t needed);
// Charges the CPU time of finishing a transfer. Call it when the program is told that the transfer is done.
void collect(Transfer& transfer);

struct Probed {
  Outcome outcome;
  std::uint64_t claim;  // for post_claimed_receive()
};
// With `claim` the message is taken out of matching. Without `block` it spends the time of one poll.
std::optional<Probed> probe(const Envelope& envelope, bool block, bool claim);
void post_claimed_receive(Transfer& transfer, std::uint64_t claim, std::span<std::byte> into);

// Collectives

// A user's operation over packed elements. It runs inside any link function that blocks, and must not call the link.
class UserOperation {
 public:
  // right = left (op) right
  virtual void apply(const std::byte* left, std::byte* right, Count elements) = 0;

 protected:
  ~UserOperation() = default;
};

struct CollectiveCall {
  Collective collective;
  Context context;
  Rank rank;  // in the communicator
  Rank root = 0;
  bool in_place = false;
  bool internal = false;  // part of making a communicator, say: timed, but not listed as the program's call

  // What this rank contributes and where its result goes, blocks packed in rank order; they may overlap. Empty where
  // there is none: bcast's input off the root and output at it, exscan's output on rank 0, a scatter's output at a
  // root that is in place. In place, a gather's input is the rank's own block of the output.
  std::span<const std::byte> input;
  std::span<std::byte> output;

  // Counts are in bytes, but in elements for a reduction.
  Count count = 0;                        // the vector, or one block of a regular collective
  std::span<const Count> send_counts;     // alltoallv, alltoallw, reduce_scatter; scatterv at the root
  std::span<const Count> receive_counts;  // alltoallv, alltoallw, allgatherv; gatherv at the root

  // Reductions only. For a predefined operation an element is one scalar.
  Bytes element_bytes = 1;
  Operator op = Operator::sum;
  Scalar scalar = Scalar::uint8;
  bool commutative = true;
  UserOperation* user_operation = nullptr;  // must last until the transfer is done
};

void post_collective(Transfer& transfer, const CollectiveCall& call);

}  // namespace tutti::client
