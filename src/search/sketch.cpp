#include "search/sketch.hpp"

#include <deque>
#include <queue>

#include "sim/local_work.hpp"
#include "sim/message_cost.hpp"
#include "sim/rate_limits.hpp"
#include "support/slot_table.hpp"

namespace tutti::search {
namespace {

// A message that drains in this share of its latency and overheads needs no place among the flows.
constexpr double share_of_a_short_message = 0.05;
// A flow ends once no more than this share of its time is expected to be left.
constexpr double share_worth_another_look = 0.02;

class Sketch {
 public:
  Sketch(RouteTable& routes, SharedLinks& links, const Plan& plan, const SketchOptions& options)
      : routes_(routes),
        links_(links),
        plan_(plan),
        options_(options),
        layout_(plan.shape().layout),
        model_(routes.platform().model),
        memory_(model_.memory),
        memory_busy_until_(options.mirror ? 1 : to_size(layout_.nodes())) {
    const auto scaled = [&](Bytes size) {
      return std::llround(std::ceil(static_cast<double>(size) * options.share_of_data));
    };
    memory_.cache_bytes = scaled(memory_.cache_bytes);
    memory_.fresh_from = scaled(memory_.fresh_from);
  }

  Sketched play(Bytes bytes) {
    const Rank players = options_.mirror ? layout_.ranks_on(options_.mirror->node) : layout_.size();
    players_.reserve(to_size(players));
    for (Rank index = 0; index < players; ++index) {
      players_.emplace_back(*this, index, options_.mirror ? layout_.member(options_.mirror->node, index) : index);
    }
    for (Player& player : players_) {
      if (goes_on()) player.begin(bytes);
    }
    do {
      while (!events_.empty() && goes_on()) take_event();
    } while (goes_on() && stand_in_for_absent_peers());

    Sketched result{.seconds = latest_, .busiest = links_.busiest(), .messages = messages_started_};
    for (const Player& player : players_) result.busiest = std::max(result.busiest, player.cpu_time);
    result.is_cut_short = messages_started_ > options_.most_messages;
    const auto is_done = [](const Player& player) { return player.steps.done(); };
    const bool is_stuck = !result.is_cut_short && !std::ranges::all_of(players_, is_done);
    if (latest_ > options_.limit || is_stuck) result.seconds = never;
    result.is_whole = !options_.mirror && !result.is_cut_short;
    result.unmirrored = static_cast<double>(unmirrored_) / static_cast<double>(std::max<std::int64_t>(1, leaving_));
    return result;
  }

 private:
  struct Player;

  struct End {
    Player* player = nullptr;
    Batch* batch = nullptr;  // none for a send that completes at once
  };
  struct Message {
    End sender;
    End receiver;
    Rank from = 0;
    Rank to = 0;
    Bytes bytes = 0;
    Seconds posted = 0;
    Seconds not_before = 0;  // as the ranks' own bandwidth allows; once it has arrived, when it did
    double work = 0;
    RouteTable::Route route;
    Index next = no_index;  // among those that wait for their other half
    Index next_in_stream = no_index;
    Index flow = no_index;
    bool is_short = false;
    bool is_in_stream = false;
    bool has_had_its_turn = false;
    bool has_arrived = false;
  };
  struct Flow {
    SharedLinks::Marks marks;
    Seconds began;
  };
  // Sends or receives that wait for their other half, the oldest first.
  struct Queue {
    Index first = no_index;
    Index last = no_index;
    bool of_sends = false;

    bool has(bool sends) const { return first != no_index && of_sends == sends; }
  };
  struct Event {
    Seconds time;
    Index message;

    bool operator<(const Event& other) const { return time > other.time; }
  };

  // A batch's cost_of_waiting holds the time at which the last of its messages was done with.
  struct Player final : Executor {
    Player(Sketch& sketch, Rank index, Rank rank)
        : sketch(sketch), index(index), rank(rank), node(sketch.layout_.node_of(rank)) {}

    void begin(Bytes bytes) {
      const Arguments arguments = regular_arguments(sketch.plan_.shape(), bytes, rank);
      work.begin(sketch.memory_, sketch.plan_.shape(), arguments);
      spend(sketch.model_.collective_overhead);
      steps = sketch.plan_.start(*this, arguments);
      steps.begin();
      sketch.reach(clock);
    }

    void post_send(Rank to, Slice data, Batch& batch) override {
      const MessageCost& cost = sketch.costs_.of(data.count * sketch.plan_.shape().element_bytes);
      spend(&batch == &immediate && !is_exchanging ? cost.blocking_overhead : cost.nonblocking_overhead);
      batch.unfinished += cost.completes_at_once ? 0 : 1;
      sketch.send({this, cost.completes_at_once ? nullptr : &batch}, to, cost);
    }
    void post_receive(Rank from, Slice into, Batch& batch) override {
      page_faults += work.first_touch(into);
      is_exchanging = is_exchanging || &batch == &immediate;
      ++batch.unfinished;
      sketch.receive({this, &batch}, from, into.count * sketch.plan_.shape().element_bytes);
    }
    bool suspend_for(Batch& batch, std::coroutine_handle<> handle) override {
      is_exchanging = false;
      spend(std::exchange(owed, 0));
      clock = std::max(clock, std::exchange(batch.cost_of_waiting, 0));
      if (batch.unfinished == 0) {
        spend(std::exchange(page_faults, 0));
        return false;
      }
      awaited = &batch;
      waiter = handle;
      return true;
    }
    void copy(Slice /*from*/, Slice to) override { spend(work.copy(to)); }
    void copy_strided(Slice from, Count /*from_stride*/, Slice to, Count /*to_stride*/, Count runs) override {
      copy(from, to.first(to.count * runs));
    }
    void reduce(Slice left, Slice right, Slice into) override { spend(work.reduce(left, right, into)); }
    Buffer allocate(Count count) override { return work.allocate(count); }

    void finish_one_of(Batch& batch, Seconds time, Seconds overhead) {
      --batch.unfinished;
      if (&batch != awaited) {
        owed += overhead;
        batch.cost_of_waiting = std::max(batch.cost_of_waiting, time + overhead);
        return;
      }
      clock = std::max(clock, time);
      spend(overhead);
      if (batch.unfinished > 0) return;
      awaited = nullptr;
      spend(std::exchange(page_faults, 0));
      waiter.resume();
      sketch.reach(clock);
    }
    void spend(Seconds time) {
      clock += time;
      cpu_time += time;
    }
    void spend(LocalWork::Cost cost) {
      if (cost.memory == 0) return spend(cost.core);
      Seconds& busy_until = sketch.memory_busy_until_[sketch.options_.mirror ? 0 : to_size(node)];
      busy_until = std::max(busy_until, sketch.now_) + cost.memory;
      spend(cost.core);
      clock = std::max(clock, busy_until);
    }

    Sketch& sketch;
    Rank index;
    Rank rank;
    Node node;
    bool is_exchanging = false;
    Seconds clock = 0;
    Seconds cpu_time = 0;
    Seconds owed = 0;  // for messages that came while it waited for others
    Seconds page_faults = 0;
    Batch* awaited = nullptr;
    std::coroutine_handle<> waiter;
    Queue mirrored;  // to or from other nodes
    LocalWork work;
    Steps steps;
  };

  bool goes_on() const { return latest_ <= options_.limit && messages_started_ <= options_.most_messages; }
  void reach(Seconds time) { latest_ = std::max(latest_, time); }
  bool is_absent(Rank rank) const { return options_.mirror && layout_.node_of(rank) != options_.mirror->node; }

  Index pop(Queue& queue) { return std::exchange(queue.first, messages_[queue.first].next); }
  Index push(Queue& queue, bool is_send) {
    const Index index = messages_.put({});
    (queue.first == no_index ? queue.first : messages_[queue.last].next) = index;
    queue.of_sends = is_send;
    return queue.last = index;
  }

  // The message that a send or receive belongs to, and whether it is the first half.
  std::pair<Index, bool> match(Player& player, Rank peer, bool is_send) {
    if (is_absent(peer)) return match_in_mirror(player, is_send);
    const auto entry =
        unmatched_.try_emplace(is_send ? std::pair(player.rank, peer) : std::pair(peer, player.rank)).first;
    if (!entry->second.has(!is_send)) return {push(entry->second, is_send), true};
    const Index index = pop(entry->second);
    if (entry->second.first == no_index) unmatched_.erase(entry);
    return {index, false};
  }

  // A rank's own other half comes first, as in an exchange, and then any other rank's, as in a ring.
  std::pair<Index, bool> match_in_mirror(Player& player, bool is_send) {
    leaving_ += is_send ? 1 : 0;
    if (player.mirrored.has(!is_send)) return {pop(player.mirrored), false};
    std::deque<Player*>& others = waiting_in_mirror_[is_send ? 0 : 1];
    while (!others.empty() && !others.front()->mirrored.has(!is_send)) others.pop_front();
    if (!others.empty()) return {pop(others.front()->mirrored), false};
    if (player.mirrored.first == no_index) waiting_in_mirror_[is_send ? 1 : 0].push_back(&player);
    return {push(player.mirrored, is_send), true};
  }

  void send(End sender, Rank to, const MessageCost& cost) {
    Player& player = *sender.player;
    const auto [index, is_first] = match(player, to, true);
    Message& message = messages_[index];
    const Seconds both_posted = std::max(player.clock, std::exchange(message.posted, player.clock));
    message.sender = sender;
    message.from = player.rank;
    message.to = to;
    message.bytes = cost.payload;
    if (cost.is_eager || !is_first) start(index, cost.is_eager ? player.clock : both_posted, is_absent(to));
  }

  void receive(End receiver, Rank from, Bytes bytes) {
    Player& player = *receiver.player;
    const auto [index, is_first] = match(player, from, false);
    Message& message = messages_[index];
    message.receiver = receiver;
    if (is_first) {
      message.from = from;
      message.to = player.rank;
      message.bytes = bytes;
      message.posted = player.clock;
    } else if (message.has_arrived) {
      deliver(index);
    } else if (!costs_.of(message.bytes).is_eager) {
      start(index, std::max(player.clock, message.posted), is_absent(from));
    }
  }

  // When all else has stopped, the ranks outside a mirror are taken to be ready.
  bool stand_in_for_absent_peers() {
    for (Player& player : options_.mirror ? std::span(players_) : std::span<Player>()) {
      while (player.mirrored.first != no_index) {
        const Index index = pop(player.mirrored);
        ++unmirrored_;
        const bool is_under_way = player.mirrored.of_sends && costs_.of(messages_[index].bytes).is_eager;
        messages_[index].receiver.player = &player;
        if (!is_under_way) start(index, std::max(now_, messages_[index].posted), false);
      }
    }
    return !events_.empty();
  }

  RouteTable::Route mirrored_route(Node from, Node to) {
    const Node nodes = layout_.nodes();
    const Node true_nodes = options_.mirror->true_nodes;
    const Node distance = (to - from + nodes) % nodes;
    const auto stretched = static_cast<Node>(std::int64_t{distance} * true_nodes / nodes);
    return routes_.of_shift(distance == 1 ? 1 : distance == nodes - 1 ? true_nodes - 1 : stretched, true_nodes);
  }

  void start(Index index, Seconds ready, bool is_mirrored) {
    ++messages_started_;
    Message& message = messages_[index];
    const MessageCost& cost = costs_.of(message.bytes);
    const Node from = layout_.node_of(message.from);
    const Node to = layout_.node_of(message.to);
    message.route = is_mirrored ? mirrored_route(from, to) : routes_.between(from, to);
    const double handshakes = cost.completes_at_once ? 0 : model_.handshake_latencies;
    const Seconds latency = (handshakes + cost.latency_factor) * message.route.latency;
    const Seconds active_from = std::max(now_, ready + latency);
    message.work = cost.work;
    if (model_.burst_bytes > 0 && from != to)
      message.work -= bursts_.take({from, is_mirrored ? from : to}, cost.work, active_from);

    const Seconds draining = message.work / message.route.top_speed;
    const Seconds overhead = std::min(cost.nonblocking_overhead, cost.receive_overhead);
    message.is_short = draining <= share_of_a_short_message * (latency + 2 * overhead);
    if (draining > overhead) {
      const Player* either = message.sender.player ? message.sender.player : message.receiver.player;
      const Player* receiver = message.receiver.player ? message.receiver.player : either;
      const Ends ranks = options_.mirror ? Ends{either->index, is_absent(message.to) ? receiver->index
                                                                                     : layout_.position_of(message.to)}
                                         : Ends{message.from, message.to};
      message.not_before = rank_queues_.enqueue(ranks, from == to, message.work, active_from);
      message.is_in_stream = model_.eager_in_order && cost.is_eager && !message.is_short;
    }
    events_.push({active_from, index});
  }

  void take_event() {
    const Index index = events_.top().message;
    reach(now_ = events_.top().time);
    events_.pop();
    Message& message = messages_[index];
    if (message.is_short) return arrive(index, links_.pass(message.route, message.work, now_));
    if (message.flow != no_index) return look_at_flow(index);
    if (message.is_in_stream && !message.has_had_its_turn) {
      const auto [last, is_alone] = last_in_stream_.try_emplace({message.from, message.to}, index);
      if (!is_alone) {
        messages_[std::exchange(last->second, index)].next_in_stream = index;
        return;
      }
    }
    message.flow = flows_.put({.began = now_});
    SharedLinks::Marks& marks = flows_[message.flow].marks;
    links_.begin(message.route, message.work, now_, marks);
    const Seconds alone = now_ + message.work / message.route.top_speed;
    events_.push({std::max(alone, links_.expected_end(message.route, marks, now_)), index});
  }

  void look_at_flow(Index index) {
    const Message& message = messages_[index];
    const Flow& flow = flows_[message.flow];
    const Seconds end = links_.expected_end(message.route, flow.marks, now_);
    if (end - now_ > share_worth_another_look * (now_ - flow.began)) return events_.push({end, index});
    links_.end(message.route);
    flows_.take(message.flow);
    if (message.next_in_stream != no_index) {
      messages_[message.next_in_stream].has_had_its_turn = true;
      events_.push({end, message.next_in_stream});
    } else if (message.is_in_stream) {
      last_in_stream_.erase({message.from, message.to});
    }
    arrive(index, end);
  }

  // The time may lie ahead: ranks have clocks of their own.
  void arrive(Index index, Seconds time) {
    Message& message = messages_[index];
    message.has_arrived = true;
    reach(message.not_before = std::max(message.not_before, time));
    if (message.receiver.player != nullptr) deliver(index);
  }

  void deliver(Index index) {
    const Message message = messages_.take(index);
    if (message.sender.batch) message.sender.player->finish_one_of(*message.sender.batch, message.not_before, 0);
    if (message.receiver.batch) {
      const Seconds overhead = costs_.of(message.bytes).receive_overhead;
      message.receiver.player->finish_one_of(*message.receiver.batch, message.not_before, overhead);
    }
  }

  RouteTable& routes_;
  SharedLinks& links_;
  const Plan& plan_;
  const SketchOptions& options_;
  Layout layout_;
  const CostModel& model_;
  MemoryCosts memory_;
  MessageCostCache costs_{model_};
  RankQueues rank_queues_{model_};
  BurstAllowances bursts_{model_};
  std::vector<Seconds> memory_busy_until_;  // by node
  std::vector<Player> players_;
  SlotTable<Message> messages_;
  SlotTable<Flow> flows_;
  absl::flat_hash_map<std::pair<Rank, Rank>, Queue> unmatched_;
  absl::flat_hash_map<std::pair<Rank, Rank>, Index> last_in_stream_;
  std::array<std::deque<Player*>, 2> waiting_in_mirror_;  // those who may have receives waiting, and sends
  std::priority_queue<Event> events_;
  Seconds now_ = 0;
  Seconds latest_ = 0;
  std::int64_t messages_started_ = 0;
  std::int64_t leaving_ = 0;  // a mirror's node
  std::int64_t unmirrored_ = 0;
};

}  // namespace

Sketched sketch_call(RouteTable& routes, SharedLinks& links, const Plan& plan, Bytes bytes,
                     const SketchOptions& options) {
  links.clear();
  routes.trim();
  return Sketch(routes, links, plan, options).play(bytes);
}

}  // namespace tutti::search
