#pragma once

#include "rank/objects/region.hpp"
#include "rank/objects/request.hpp"

namespace tutti::rank {

// Tags of the library's own messages, which no wildcard matches.
constexpr int collective_tag(int direction = 0) { return -2 - direction; }
constexpr int leaders_tag(int programs_tag) { return -(1 << 20) - programs_tag; }

// A message that a matched probe has taken out of matching.
struct Message final : Object {
  Message(Communicator* communicator, protocol::OperationId claim) : communicator(communicator), claim(claim) {}

  Ref<Communicator> communicator;  // none if it comes from no_process
  protocol::OperationId claim;
};

struct Sighting {
  Status status;
  protocol::OperationId claim{};
};
std::optional<Sighting> probe(Communicator& communicator, Rank source, int tag, Request::Patience patience, bool claim);

// Sends and receives that are posted together, in the order in which they were added: every point-to-point call, and
// the collectives that the engine does not run. Peers are ranks of the communicator, and may be no_process.
class Exchange final : public Request {
 public:
  static Ref<Exchange> on(Communicator& communicator, bool collective = false);

  void add_send(const Buffer& buffer, Rank destination, int tag, SendMode mode = SendMode::standard);
  void add_receive(const Buffer& buffer, Rank source, int tag);
  void add_receive(const Buffer& buffer, const Message& message);

  void cancel() override;
  // That of the last receive.
  Status status() const override;

  std::function<void()> epilogue;  // runs as the last message arrives, and must not use the client

 private:
  struct Leg final : client::Transfer {
    void on_done() override;
    bool has_received() const { return !send_mode && peer != no_process && result.ending == protocol::Ending::done; }

    Exchange* exchange = nullptr;
    Region region;
    Rank peer = no_process;  // as a world rank, or any_process
    int tag = 0;
    std::optional<SendMode> send_mode;  // none for a receive
    std::optional<protocol::OperationId> claim;
  };

  std::span<Leg> legs() { return std::span(legs_).first(used_); }
  std::span<const Leg> legs() const { return std::span(legs_).first(used_); }
  Leg& add_leg(const Buffer& buffer, Rank world_peer, int tag);
  void post(client::Context context, bool blocking) override;
  std::optional<Error> conclude() override;
  std::optional<Error> check_received(const Leg& leg);
  void dispose() override;

  std::vector<Leg> legs_;
  std::size_t used_ = 0;
  std::size_t unfinished_ = 0;
};

}  // namespace tutti::rank
