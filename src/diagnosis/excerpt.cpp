#include "diagnosis/excerpt.hpp"

#include <deque>

#include "protocol/client.hpp"
#include "world/world.hpp"

namespace tutti::diagnosis {
namespace {

using Step = Excerpt::Step;

class ExcerptPlayer final : protocol::Transport {
 public:
  // `even_work` replaces the work at each balanced site.
  ExcerptPlayer(Rank rank, const Excerpt& excerpt, world::World& world, std::span<const SiteId> balanced,
                Seconds even_work)
      : rank_(rank),
        excerpt_(excerpt),
        steps_(excerpt.steps[to_size(rank)]),
        world_(world),
        balanced_(balanced),
        even_work_(even_work),
        client_(*this, world.simulation().platform().model.calls, false),
        transfers_(steps_.size()) {
    client_.resume({});
  }

  void declare_communicators() {
    for (const auto& [context, members] : excerpt_.communicators)
      client_.post({.kind = world::Kind::declare, .context = context}, std::as_bytes(std::span(members)));
  }

  // Until the rank blocks.
  void play() {
    for (; next_ < steps_.size(); ++next_) {
      if (!steps_[next_].joins_previous && blocks_for_due()) return;
      begin(steps_[next_], transfers_[next_]);
    }
    if (blocks_for_due()) return;
    for (protocol::Transfer& transfer : transfers_) {
      if (!transfer.done) due_.push_back(&transfer);
    }
    if (blocks_for_due()) return;
    finished_at_ = client_.clock();
    client_.post({.kind = world::Kind::finalize, .computation = {}});
  }

  void resume() {
    const world::World::Resumed resumed = world_.resume(thread());
    for (const world::Completion& completion : resumed.completions) client_.complete(completion.result);
    client_.resume(resumed.resumption);
    play();
  }

  Seconds finished_at() const { return finished_at_; }

 private:
  world::ThreadId thread() const { return main_thread_of(protocol::process_of(rank_)); }

  void post(const protocol::Command& command, std::span<const std::byte> payload) override {
    world_.submit(thread(), command, payload.empty() ? world::Piece() : world_.arena().copy_of(payload));
  }

  bool blocks_for_due() {
    const bool blocks = !due_.empty() && client_.wait_all(due_);
    due_.clear();
    return blocks;
  }

  void begin(const Step& step, protocol::Transfer& transfer) {
    client_.spend(&protocol::Interval::computed, std::ranges::count(balanced_, step.site) > 0 ? even_work_ : step.work);
    client_.pay(step.overhead);
    const protocol::MessageFields message{protocol::process_of(step.peer), static_cast<int>(step.number), rank_,
                                          step.mode, step.is_blocking};
    if (step.kind == Step::Kind::send && step.peer >= 0) {
      client_.send(transfer, world::Context::world, message, protocol::Payload(step.bytes));
    } else if (step.kind == Step::Kind::receive && step.peer >= 0) {
      client_.start(transfer, {.kind = world::Kind::receive, .message = message});
    } else if (step.kind == Step::Kind::wait) {
      due_.push_back(&transfers_[step.number]);
    } else if (step.kind == Step::Kind::collective) {
      const Excerpt::Entry& entry = excerpt_.entries[step.number];
      if (excerpt_.absent[entry.call] > 0) return;
      client_.start_collective(
          transfer,
          {entry.context, entry.fields, protocol::Payload(step.bytes), {}, entry.send_counts, entry.receive_counts});
      if (entry.fields.is_blocking) due_.push_back(&transfer);
    }
  }

  Rank rank_;
  const Excerpt& excerpt_;
  std::span<const Step> steps_;
  world::World& world_;
  std::span<const SiteId> balanced_;
  Seconds even_work_;
  protocol::Client client_;
  std::vector<protocol::Transfer> transfers_;  // by step
  std::vector<protocol::Transfer*> due_;
  std::size_t next_ = 0;
  Seconds finished_at_ = 0;
};

// For each rank, the work before each of its calls at these sites if all who make any had the same in sum.
std::vector<Seconds> even_work(const Excerpt& excerpt, std::span<const SiteId> sites) {
  std::vector<double> calls(excerpt.steps.size());
  if (sites.empty()) return calls;
  Seconds total = 0;
  for (std::size_t rank = 0; rank < calls.size(); ++rank) {
    for (const Step& step : excerpt.steps[rank]) {
      if (std::ranges::count(sites, step.site) == 0) continue;
      total += step.work;
      ++calls[rank];
    }
  }
  const auto callers = static_cast<double>(std::ssize(calls) - std::ranges::count(calls, 0));
  for (double& count : calls) count = count > 0 ? total / callers / count : 0;
  return calls;
}

}  // namespace

Seconds replay(const Excerpt& excerpt, const Platform& platform, const Placement& placement, const Selector& selector,
               std::span<const SiteId> balanced) {
  // Ranks may have been spawned after it.
  const Placement present(placement.begin(), placement.begin() + std::ssize(excerpt.steps));
  Simulation simulation(platform, present);
  world::World world(simulation, selector);
  std::deque<ExcerptPlayer> players;
  for (const Seconds work : even_work(excerpt, balanced))
    players.emplace_back(static_cast<Rank>(players.size()), excerpt, world, balanced, work);
  players.front().declare_communicators();
  for (ExcerptPlayer& player : players) player.play();
  while (world.advance(never) || !world.ready().empty()) {
    for (const world::ThreadId thread : world.ready()) players[to_size(world_rank_of(process_of(thread)))].resume();
    world.ready().clear();
  }
  world.finish();
  return std::ranges::max_element(players, {}, &ExcerptPlayer::finished_at)->finished_at();
}

}  // namespace tutti::diagnosis
