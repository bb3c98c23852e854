// Both ends of the protocol on threads of one process, with no MPI and no fork.
#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <thread>

#include "platform/cluster.hpp"
#include "protocol/connection.hpp"
#include "select/load.hpp"
#include "world/engine.hpp"

namespace tutti::testing {
namespace {

using protocol::Kind;
using protocol::OperationId;
using protocol::ProcessId;

struct Unsupervised final : world::Supervisor {
  void check(bool /*thorough*/) override {}
  bool relay_output(std::span<const ProcessId> /*processes*/) override { return false; }
};

// MPI's matching rule at its plainest, on the commands in the order in which they take effect.
struct PlainMatcher final : world::RunObserver {
  void on_command(const world::Posted& command) override {
    if (command.kind != Kind::send && command.kind != Kind::receive) return;
    const auto fits = [](const world::Posted& send, const world::Posted& receive) {
      const protocol::MessageFields& wish = receive.message;
      return send.kind == Kind::send && receive.kind == Kind::receive && send.message.peer == receive.process &&
             send.context == receive.context && (wish.peer == protocol::any_source || wish.peer == send.process) &&
             (wish.tag == protocol::any_tag || wish.tag == send.message.tag);
    };
    const auto other =
        std::ranges::find_if(unmatched, [&](auto& old) { return fits(old, command) || fits(command, old); });
    if (other == unmatched.end()) return unmatched.push_back(command);
    const bool sends = command.kind == Kind::send;
    expected[sends ? other->operation : command.operation] = sends ? command.operation : other->operation;
    unmatched.erase(other);
  }
  void on_match(const world::Posted& receive, OperationId send, Seconds /*now*/) override {
    found[receive.operation] = send;
  }
  void on_complete(const world::Posted& command, const protocol::Result& /*result*/, Seconds now) override {
    EXPECT_TRUE(completed.emplace(command.operation, now).second);
  }

  std::deque<world::Posted> unmatched;
  std::map<OperationId, OperationId> expected, found;
  std::map<OperationId, Seconds> completed;
};

// Tells which send it came from.
std::vector<std::byte> contents_of(OperationId send, Bytes bytes) {
  std::vector<std::byte> data(to_size(bytes));
  const auto number = static_cast<std::uint64_t>(send);
  for (std::size_t i = 0; i < data.size(); i += 61) data[i] = static_cast<std::byte>(number + (number >> 37U) + i);
  return data;
}

// A rank that plays rounds of random messages, which every rank derives from the same seed, and then an allreduce.
class RandomRank final : protocol::ConnectionHost {
 public:
  RandomRank(world::Mailboxes& mailboxes, Rank rank, unsigned seed)
      : rank_(rank),
        ranks_(mailboxes.processes()),
        shared_(seed),
        own_(seed + 1 + to_size(rank)),
        connection_(mailboxes.header(), mailboxes.mailbox(main_thread_of(protocol::process_of(rank))), *this) {}

  void play() {
    for (std::uint64_t round = 0; round < 12; ++round) {
      exchange(derive_context(protocol::Context::world, round));
      reduce_by_upcalls();
    }
    client_.post({.kind = Kind::finalize});
    connection_.block();
  }

  std::map<OperationId, OperationId> received;

 private:
  static constexpr Bytes longest = 90'000;
  struct Leg : protocol::Transfer {
    OperationId id{};
    std::vector<std::byte> room;
  };

  void on_arena_error(int /*error*/) override { std::abort(); }
  Seconds apply(protocol::Transfer& /*transfer*/, const std::byte* left, std::byte* right,
                Count /*elements*/) override {
    *right = static_cast<std::byte>(static_cast<int>(*left) + static_cast<int>(*right));
    return 1e-6;
  }

  OperationId next_id() { return operation_id(protocol::process_of(rank_), ++operations_); }

  // A rank uses one kind of wildcard for a whole round, so every receive gets some message.
  void exchange(protocol::Context context) {
    const bool is_flood = shared_() % 6 == 0;  // more commands and replies than a mailbox holds
    const bool any_source = own_() % 2 == 0;
    const bool any_tag = own_() % 2 == 0;
    std::deque<Leg> legs;
    for (auto left = is_flood ? 3000 : shared_() % 30; left > 0; --left) {
      const auto from = static_cast<Rank>(shared_() % to_size(ranks_));
      const auto to = static_cast<Rank>(shared_() % to_size(ranks_));
      const auto tag = static_cast<int>(shared_() % 3);
      const Bytes room = is_flood ? 400 : longest;
      const auto bytes = static_cast<Bytes>(shared_() % to_size(shared_() % 4 == 0 ? room : 300));
      client_.spend(&protocol::Interval::computed, static_cast<double>(own_() % 3) * 1e-6);
      if (from == rank_) {
        const protocol::MessageFields message{protocol::process_of(to), tag, rank_, static_cast<SendMode>(own_() % 3)};
        client_.send(legs.emplace_back(), context, message, {contents_of(next_id(), bytes)});
      }
      if (to != rank_) continue;
      Leg& leg = legs.emplace_back();
      leg.id = next_id();
      leg.room.resize(to_size(room));
      const protocol::MessageFields wish{.peer = any_source ? protocol::any_source : protocol::process_of(from),
                                         .tag = any_tag ? protocol::any_tag : tag,
                                         .room = room};
      client_.start(leg, {.kind = Kind::receive, .context = context, .message = wish}, {}, leg.room);
    }
    await(legs);
    for (Leg& leg : legs) {
      if (leg.room.empty()) continue;
      received[leg.id] = leg.result.matched;
      leg.room.resize(to_size(leg.result.bytes));
      EXPECT_TRUE(leg.room == contents_of(leg.result.matched, leg.result.bytes));
    }
  }

  void await(std::deque<Leg>& legs) {
    std::vector<protocol::Transfer*> transfers;
    transfers.reserve(legs.size());
    for (Leg& leg : legs) transfers.push_back(&leg);
    for (int step = 0; step < 4 && !std::ranges::all_of(transfers, &protocol::Transfer::done); ++step) {
      const Seconds before = client_.clock();
      const std::array ways = {protocol::Until::now, protocol::Until::any, protocol::Until::news};
      client_.wait({.until = ways[own_() % ways.size()], .patience = 5e-6}, transfers);
      connection_.block();
      EXPECT_GE(client_.clock(), before);
    }
    if (client_.wait_all(transfers)) connection_.block();
    EXPECT_TRUE(std::ranges::all_of(transfers, &protocol::Transfer::done));
  }

  void reduce_by_upcalls() {
    std::array<std::byte, 1> value = {static_cast<std::byte>(rank_ + 1)};
    std::deque<Leg> call(1);
    const CallParameters parameters{
        .collective = Collective::allreduce, .builtin_operation = false, .rank = rank_, .count = 1};
    next_id();
    client_.start_collective(call[0], {.fields = {.parameters = parameters, .op = Operator::user, .output_bytes = 1},
                                       .input = {value},
                                       .output = value});
    await(call);
    EXPECT_EQ(static_cast<int>(value[0]), ranks_ * (ranks_ + 1) / 2);
  }

  Rank rank_;
  Rank ranks_;
  std::mt19937 shared_;
  std::mt19937 own_;
  protocol::Connection connection_;
  protocol::Client& client_ = connection_.client();
  std::uint64_t operations_ = 0;
};

// Returns when each operation completed.
std::map<OperationId, Seconds> play_random_run(unsigned seed, Rank ranks, bool lets_ranks_overlap, int cores) {
  const Cluster cluster = load_cluster({.ranks = ranks, .ranks_per_node = 2});
  static const LoadedSelector selector = load_selector({.selector = "mpich"});
  Simulation simulation(*cluster.platform, cluster.placement);
  PlainMatcher matcher;
  world::World world(simulation, *selector.selector, {{&matcher}});
  world::Mailboxes mailboxes(world, lets_ranks_overlap, cores);
  std::deque<RandomRank> players;
  {
    std::vector<std::jthread> threads;
    threads.reserve(to_size(ranks));
    for (Rank rank = 0; rank < ranks; ++rank)
      threads.emplace_back(&RandomRank::play, &players.emplace_back(mailboxes, rank, seed));
    Unsupervised supervisor;
    run_engine(world, mailboxes, supervisor, cores);
  }
  std::map<OperationId, OperationId> received;
  for (RandomRank& player : players) received.merge(player.received);
  EXPECT_GT(received.size(), 20U);
  EXPECT_TRUE(matcher.unmatched.empty());
  EXPECT_EQ(matcher.found, matcher.expected);
  EXPECT_EQ(received, matcher.expected);
  EXPECT_EQ(matcher.completed.size(), 2 * received.size() + 12 * to_size(ranks));
  return matcher.completed;
}

TEST(Protocol, MatchesAsAPlainMatcherDoesAndRepeatsExactly) {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    SCOPED_TRACE(seed);
    const auto ranks = static_cast<Rank>(1 + seed % 5);
    // With one core the threads sleep, and with many they spin.
    EXPECT_EQ(play_random_run(seed, ranks, false, 1), play_random_run(seed, ranks, false, 8));
  }
}

TEST(Protocol, MatchesAsAPlainMatcherDoesWhileThreadsRun) {
  for (unsigned seed = 11; seed <= 16; ++seed) {
    SCOPED_TRACE(seed);
    play_random_run(seed, static_cast<Rank>(1 + seed % 5), true, seed % 2 == 0 ? 1 : 8);
  }
}

TEST(Queue, ReaderStaysInsideItsMemoryWhateverTheLengthSays) {
  std::array<std::byte, 40> memory{};
  protocol::QueueLength length = 0;
  protocol::QueueWriter<std::uint64_t> writer(memory, length);
  protocol::QueueReader<std::uint64_t> reader(memory, length);
  EXPECT_EQ(reader.pop(), std::nullopt);
  writer.push(7, std::span(memory).first(0));
  EXPECT_TRUE(writer.has_room(24));
  EXPECT_FALSE(writer.has_room(25));
  EXPECT_EQ(reader.pop(), 7U);
  length = ~0U;
  EXPECT_FALSE(reader.pop_payload(33).has_value());
  EXPECT_TRUE(reader.pop_payload(32).has_value());
  EXPECT_EQ(reader.pop(), std::nullopt);
}

}  // namespace
}  // namespace tutti::testing
