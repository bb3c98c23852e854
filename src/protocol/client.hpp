#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "protocol/messages.hpp"
#include "support/slot_table.hpp"

namespace tutti::protocol {

// An operation in progress, as its process sees it. It and the bytes that it fills must stay in place until it is done,
// and then it may be posted again.
class Transfer {
 public:
  bool done = true;
  Result result;
  std::uint64_t serial = 0;  // until it is collected

  // Called inside whichever function of the client learns that it is done, the posting one included. The client does
  // not touch the transfer afterwards. It must not call the client.
  virtual void on_done() {}
  // For a user's operation over packed elements: right = left (op) right. It runs while the thread is blocked.
  virtual void apply(const std::byte* /*left*/, std::byte* /*right*/, Count /*elements*/) {}

  Transfer() = default;
  Transfer(const Transfer&) = default;
  Transfer& operator=(const Transfer&) = default;
  virtual ~Transfer() = default;
};

using Transfers = std::span<Transfer* const>;

// Data to send, which is copied as it is posted. A replay has only its size.
struct Payload {
  Payload(std::span<const std::byte> data = {}) : data(data), bytes(std::ssize(data)) {}
  explicit Payload(Bytes bytes) : bytes(bytes) {}

  std::span<const std::byte> data;
  Bytes bytes;
};

struct CollectiveCall {
  Context context = Context::world;
  // Counts are in bytes, but in elements for a reduction. For a predefined operation an element is one scalar.
  CollectiveFields fields{};

  // What this rank contributes and where its result goes, blocks packed in rank order; they may overlap. Empty where
  // there is none: bcast's input off the root and output at it, exscan's output on rank 0, a scatter's output at a
  // root that is in place. In place, a gather's input is the rank's own block of the output.
  Payload input;
  std::span<std::byte> output;
  std::span<const Count> send_counts;     // alltoallv, alltoallw, reduce_scatter; scatterv at the root
  std::span<const Count> receive_counts;  // alltoallv, alltoallw, allgatherv; gatherv at the root
};

// Where in the program a call was made. Sites are told apart by the address of their text, which must stay in place.
struct Site {
  const char* text = "";     // as users see it, or the path of an executable or library if there is an offset
  std::uint64_t offset = 0;  // from where that was loaded, of the address that the call returns to

  bool operator==(const Site&) const = default;
};

// Takes commands to the engine: through a mailbox, or directly in a replay.
class Transport {
 public:
  virtual void post(const Command& command, std::span<const std::byte> payload) = 0;

 protected:
  ~Transport() = default;
};

// A process's side of the protocol: its clock and its requests. It never blocks. After a wait its owner must, until the
// engine's replies have been passed in.
class Client {
 public:
  Client(Transport& transport, const CallCosts& costs, bool reports_collects);

  Seconds clock() const { return clock_; }
  void spend(Seconds Interval::*activity, Seconds duration) {
    // Whole ticks add up alike in any grouping, so a replay, which has only their sums, gets the very same clock.
    constexpr Seconds tick = 0x1p-44;
    duration = std::ceil(duration / tick) * tick;
    clock_ += duration;
    interval_.*activity += duration;
  }
  // CPU time inside the present call.
  void pay(Seconds overhead) { clock_ += overhead; }
  void pay_for_packing(Count runs, Bytes bytes);
  // Before an access or a lock. It is never free, or a loop that reads its own window would keep the clock still.
  void pay_for_one_sided(bool is_own_window, Bytes bytes) {
    pay(std::max(100e-9, is_own_window ? 0 : costs_.isend_overhead.at(bytes)));
  }
  // Begins a call of an MPI function, which the next commands belong to. The text must stay in place.
  void enter(const char* call, Site site = {}) {
    go_on_with(call, site);
    ++calls_entered_;
  }
  // For a call that another thread's have interrupted.
  void go_on_with(const char* call, Site site) {
    if (call != call_name_ || site != site_) call_id_.reset(), calls_entered_ = 0;
    call_name_ = call;
    site_ = site;
  }
  const char* call_name() const { return call_name_; }
  Site site() const { return site_; }
  // Leaves the time that has passed to the next command.
  void report(const ThreadFields& caller, Transfers awaited = {});

  // For a command that starts no operation.
  void post(Command command, const Payload& payload = {});
  // The operation's data will go `into`.
  void start(Transfer& transfer, Command command, const Payload& payload = {}, std::span<std::byte> into = {});
  void send(Transfer& transfer, Context context, const MessageFields& message, const Payload& payload);
  void start_collective(Transfer& transfer, const CollectiveCall& call);

  // Pays for those that are done, and waits for the others if there are any. Returns whether there were.
  bool wait_all(Transfers transfers, WaitFields how = {});
  void wait(WaitFields how, Transfers transfers = {});
  // Pays for a transfer that is done. Call it when the program is told so.
  void collect(Transfer& transfer);

  // For the engine's replies
  Transfer& transfer_of(RequestId request) { return *requests_[request].transfer; }
  std::span<std::byte>& unfilled(RequestId request) { return requests_[request].unfilled; }
  void complete(const Result& result);
  void resume(const Resumption& resumption);

  std::uint64_t arrivals() const { return arrivals_; }
  std::uint64_t completions() const { return completions_; }

 private:
  struct Request {
    Transfer* transfer;
    std::span<std::byte> unfilled;
  };

  struct KnownCall {
    const char* name;
    Site site;
    CallId next{};  // that followed it last time
  };

  CallId current_call();
  std::span<const std::byte> list_pending(Transfers transfers, bool is_whole);
  CallId look_up_call();

  Transport& transport_;
  const CallCosts& costs_;
  bool reports_collects_;
  Seconds clock_;
  Interval interval_;
  const char* call_name_ = "MPI_Init";
  Site site_;
  std::optional<CallId> call_id_;  // of those two, once it has been looked up
  std::map<std::tuple<std::uint64_t, const char*, const char*>, CallId> call_ids_;
  std::vector<KnownCall> calls_;
  std::size_t previous_call_ = 0;
  std::uint32_t calls_entered_ = 0;
  SlotTable<Request, RequestId> requests_;
  std::vector<RequestId> awaited_;
  std::uint64_t operations_ = 0;
  std::uint64_t arrivals_ = 0;
  std::uint64_t completions_ = 0;
};

}  // namespace tutti::protocol
