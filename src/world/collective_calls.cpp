#include "world/collective_calls.hpp"

#include <algorithm>

#include "report/fallback_note.hpp"
#include "world/agreement.hpp"
#include "world/failure.hpp"

namespace tutti::world {

struct CollectiveCalls::Chosen {
  Chosen(const Selector& selector, const Shape& shape, std::shared_ptr<const Membership> members)
      : members(std::move(members)),
        plan(selector, shape),
        algorithm(plan.full_spec().text()),
        fallback(report::fallback_note(plan)) {}

  std::shared_ptr<const Membership> members;  // the shape's layout may point into it
  Plan plan;
  std::string algorithm;
  std::string fallback;
};

struct CollectiveCalls::OpenCall {
  std::uint64_t number;
  CallArguments first;  // of the first rank to enter
  std::shared_ptr<const Membership> members;
  std::shared_ptr<const Chosen> chosen;
  std::string communicator;
  Rank finished = 0;
  Bytes input_bytes = 0;
  Seconds rank_seconds = 0;
  std::optional<Joiner> joiner;
};

struct CollectiveCalls::Participant {
  CallArguments own;
  std::uint64_t place = 0;
  OpenCall* call = nullptr;
  std::optional<CallBuffers> buffers;
};

CollectiveCalls::CollectiveCalls(Simulation& simulation, Ledger& ledger, Communicators& communicators,
                                 const Selector& selector, PayloadStore* store,
                                 const std::vector<RunObserver*>& observers)
    : simulation_(simulation),
      ledger_(ledger),
      communicators_(communicators),
      selector_(selector),
      store_(store),
      observers_(observers),
      profile_{.ranks = ledger.ranks()},
      counts_(to_size(ledger.ranks())),
      runner_(simulation) {}

CollectiveCalls::~CollectiveCalls() = default;

void CollectiveCalls::add_counts(Rank rank, Piece counts) {
  require_sane(counts_[to_size(rank)].size() < 2, rank);
  counts_[to_size(rank)].push_back(std::move(counts));
}

void CollectiveCalls::enter(Rank rank, const protocol::Command& command, Piece input) {
  Communicator& communicator = communicators_.of_member(rank, command.context, command.collective.rank);
  auto participant = std::make_unique<Participant>(
      CallArguments(rank, command, communicator.members->nodes.layout(), counts_[to_size(rank)]));
  counts_[to_size(rank)].clear();
  const CallArguments& own = participant->own;
  participant->place = ledger_.begin(rank, command).place =
      communicator.calls_entered[to_size(command.collective.rank)]++;

  std::unique_ptr<OpenCall>& call = open_[{command.context, participant->place}];
  if (call) {
    check_agreement(call->first, own, communicator.name);
  } else {
    call = std::make_unique<OpenCall>(calls_opened_++, own, communicator.members,
                                      choose(own.shape, communicator.members), communicator.name);
    if (store_) call->joiner.emplace(store_->heap);
  }
  participant->call = call.get();
  call->input_bytes += command.payload_bytes;
  for (RunObserver* observer : observers_) observer->on_entry(own, call->members->ranks, call->chosen->algorithm);

  Participation participation{call->number, call->members->ranks, &call->chosen->plan, own.arguments()};
  if (store_) {
    participation.payloads = &participant->buffers.emplace(*store_, *call->joiner, rank, own.command,
                                                           own.checked_operands(), std::move(input));
  }
  participation.on_done = Callback::to<&CollectiveCalls::on_done>(this, participants_.put(std::move(participant)));
  runner_.join(participation);
}

auto CollectiveCalls::choose(const Shape& shape, const std::shared_ptr<const Membership>& members)
    -> std::shared_ptr<const Chosen> {
  for (auto [known, end] = chosen_.equal_range(shape.count); known != end; ++known) {
    if (known->second->plan.shape() == shape) return known->second;
  }
  constexpr std::size_t most_remembered = 1024;
  if (chosen_.size() >= most_remembered) chosen_.clear();
  return chosen_.emplace(shape.count, std::make_shared<Chosen>(selector_, shape, members))->second;
}

void CollectiveCalls::on_done(std::uint64_t number) {
  const std::unique_ptr<Participant> participant = participants_.take(number);
  const Rank rank = participant->own.rank;
  const protocol::Command& command = participant->own.command;
  OpenCall& call = *participant->call;
  ledger_.finish(rank, {.ticket = command.ticket}, store_ ? participant->buffers->result() : Rope());
  for (RunObserver* observer : observers_)
    observer->on_exit(participant->own, call.chosen->algorithm, simulation_.now());

  call.rank_seconds += std::max(0.0, simulation_.now() - command.time);
  const Shape& shape = call.first.shape;
  if (++call.finished < shape.size()) return;
  if (!command.collective.internal) {
    profile_.add({shape.collective, call.chosen->algorithm, call.chosen->fallback, shape.size(),
                  shape.layout.most_per_node(), 1, nominal_bytes(shape, call.input_bytes), call.rank_seconds});
  }
  open_.erase({command.context, participant->place});
}

std::vector<Rank> CollectiveCalls::absent_from(protocol::Context context, std::uint64_t place) const {
  std::vector<Rank> absent;
  const Communicator* communicator = communicators_.find(context);
  for (std::size_t member = 0; communicator && member < communicator->calls_entered.size(); ++member) {
    if (communicator->calls_entered[member] <= place) absent.push_back(communicator->members->ranks[member]);
  }
  std::ranges::sort(absent);
  return absent;
}

void CollectiveCalls::check_all_complete() const {
  if (open_.empty()) return;
  const auto& [key, call] = *open_.begin();
  const std::vector<Rank> absent = absent_from(key.first, key.second);
  throw RunFailure(fmt::format(
      "mismatched collectives on {}: rank {} called {}, but {} reached MPI_Finalize without it", call->communicator,
      call->first.rank, call->first.command.call_name(), absent.empty() ? "others" : name_ranks(absent)));
}

}  // namespace tutti::world
