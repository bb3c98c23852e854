#include "world/collective_calls.hpp"

#include <algorithm>

namespace tutti::world {

struct CollectiveCalls::Choice {
  Choice(const Selector& selector, const Shape& shape, std::shared_ptr<const Membership> members)
      : members(std::move(members)), plan(selector, shape), algorithm(plan.full_spec().text()) {}

  std::shared_ptr<const Membership> members;  // the shape's layout may point into it
  Plan plan;
  std::string algorithm;
};

struct CollectiveCalls::OpenCall {
  CollectiveRun run() const { return {number, members->ranks, choice->algorithm, choice->plan}; }

  std::uint64_t number;
  CallArguments first;     // of the first rank to enter
  std::uint64_t position;  // among all that rank's calls on the communicator
  std::shared_ptr<const Membership> members;
  std::shared_ptr<const Choice> choice;
  std::string communicator;
  std::vector<std::pair<ProcessId, RequestId>> entered;
  std::vector<std::pair<ProcessId, Bytes>> left;  // with what each has added to its backlog
  std::optional<Coalescer> coalescer;
  bool has_failed = false;  // its ranks get an error, and its steps never end
};

struct CollectiveCalls::Participant {
  CallArguments own;
  CallKey key{};
  OpenCall* call = nullptr;
  std::optional<CallBuffers> buffers;
  Seconds cpu_seconds = 0;
  ReductionTime reduction_time;
};

CollectiveCalls::CollectiveCalls(Simulation& simulation, const Selector& selector, RequestTable& requests,
                                 Communicators& communicators, FlowControl& flow_control, Warnings& warnings,
                                 const Observers& observers)
    : simulation_(simulation),
      selector_(selector),
      requests_(requests),
      communicators_(communicators),
      flow_control_(flow_control),
      warnings_(warnings),
      observers_(observers),
      counts_(to_size(requests.processes())),
      runner_(simulation) {}

CollectiveCalls::~CollectiveCalls() = default;

void CollectiveCalls::add_counts(const Posted& command, Piece counts) {
  require_sane(counts_[command.thread].size() < 2, command.process);
  counts_[command.thread].push_back(std::move(counts));
}

void CollectiveCalls::enter(const Posted& command, Piece input) {
  const protocol::CollectiveFields& fields = command.collective;
  Communicator& communicator = communicators_.of_member(command, fields.parameters.rank);
  auto participant = std::make_unique<Participant>(
      CallArguments(command, communicator.members->nodes.layout(), counts_[command.thread]));
  counts_[command.thread].clear();
  const CallArguments& own = participant->own;
  auto& entered = communicator.calls_entered[to_size(fields.parameters.rank)];
  const std::uint64_t position = entered[0] + entered[1];
  participant->key = {command.context, fields.is_blocking, entered[fields.is_blocking]++};
  requests_.begin(command).place = participant->key.place;

  std::unique_ptr<OpenCall>& call = open_[participant->key];
  if (!call) {
    call = std::make_unique<OpenCall>(calls_opened_++, own, position, communicator.members,
                                      choose(own.shape, communicator.members), communicator.name);
    if (store_) call->coalescer.emplace(store_->arena);
  }
  call->entered.emplace_back(command.process, command.request);
  check(*call, own, position);
  if (call->has_failed) return;
  participant->call = call.get();
  observers_.tell(&RunObserver::on_entry, own, call->run());

  Participation participation{call->number, call->members->ranks, &call->choice->plan, own.arguments()};
  if (store_) {
    participation.payloads =
        &participant->buffers.emplace(*store_, *call->coalescer, own.command, own.checked_operands(), std::move(input));
  }
  participant->reduction_time.assumed_per_element = store_ ? 0 : fields.seconds_per_element;
  participation.reduction_time = &participant->reduction_time;
  participation.cpu_seconds = &participant->cpu_seconds;
  participation.on_done = Callback::to<&CollectiveCalls::on_done>(this, participants_.put(std::move(participant)));
  runner_.join(participation);
}

void CollectiveCalls::check(OpenCall& call, const CallArguments& own, std::uint64_t position) {
  if (const auto mismatch = find_mismatch(call.first, own, call.communicator); mismatch && !call.has_failed) {
    if (!mismatch->is_of_sizes || !own.command.collective.returns_errors) throw RunFailure(mismatch->text);
    warnings_.announce(own.command.rank(), mismatch->text);
    call.has_failed = true;
  }
  if (position != call.position) {
    warnings_.add(own.command.rank(), fmt::format("{} came in another order with the other collectives on {} than on "
                                                  "another rank; MPI forbids that, though MPICH runs it",
                                                  own.command.call_name, call.communicator));
  }
  if (!call.has_failed) return;
  for (const auto& [process, request] : std::exchange(call.entered, {})) {
    if (std::ranges::count(call.left, process, &std::pair<ProcessId, Bytes>::first) == 0)
      requests_.complete(process, {request, protocol::Ending::mismatched});
  }
}

auto CollectiveCalls::choose(const Shape& shape, const std::shared_ptr<const Membership>& members)
    -> std::shared_ptr<const Choice> {
  for (auto [known, end] = choices_.equal_range(shape.count); known != end; ++known) {
    if (known->second->plan.shape() == shape) return known->second;
  }
  constexpr std::size_t most_remembered = 1024;
  if (choices_.size() >= most_remembered) choices_.clear();
  return choices_.emplace(shape.count, std::make_shared<Choice>(selector_, shape, members))->second;
}

void CollectiveCalls::on_done(std::uint64_t number) {
  const std::unique_ptr<Participant> participant = participants_.take(static_cast<std::uint32_t>(number));
  const Posted& command = participant->own.command;
  OpenCall& call = *participant->call;
  if (call.has_failed) return;
  requests_.complete(command.process, {command.request}, store_ ? participant->buffers->result() : Rope(),
                     participant->cpu_seconds);
  if (reduces(participant->own.shape.collective) && command.collective.op == Operator::user)
    observers_.tell(&RunObserver::on_user_operation, command, call.run(), participant->reduction_time);
  observers_.tell(&RunObserver::on_exit, participant->own, call.run(), simulation_.now());

  // Only eager messages let a rank get far ahead.
  const Bytes buffered = std::min(command.payload_bytes, simulation_.platform().model.calls.buffered_below);
  flow_control_.add(command.process, call.left.emplace_back(command.process, buffered).second);
  if (call.left.size() < call.members->ranks.size()) return;
  for (const auto& [process, bytes] : call.left) flow_control_.remove(process, bytes);
  open_.erase(participant->key);
}

std::vector<Rank> CollectiveCalls::absent_from(const RequestTable::Request& request) const {
  return absent_from({request.command.context, request.command.collective.is_blocking, request.place});
}

std::vector<Rank> CollectiveCalls::absent_from(const CallKey& key) const {
  std::vector<Rank> absent;
  const Communicator* communicator = communicators_.find(key.context);
  for (std::size_t member = 0; communicator && member < communicator->calls_entered.size(); ++member) {
    if (communicator->calls_entered[member][key.is_blocking] <= key.place)
      absent.push_back(communicator->members->ranks[member]);
  }
  std::ranges::sort(absent);
  return absent;
}

std::optional<std::string> CollectiveCalls::find_crossed_calls() const {
  for (const auto& [key, call] : open_) {
    const auto other = open_.lower_bound({key.context, true, 0});
    if (!key.is_blocking && other != open_.end() && other->first.context == key.context &&
        other->second->position == call->position) {
      return describe_different_calls(call->first, other->second->first, call->communicator);
    }
  }
  return std::nullopt;
}

void CollectiveCalls::check_all_complete() const {
  for (const auto& [key, call] : open_) {
    if (call->has_failed) continue;
    const std::vector<Rank> absent = absent_from(key);
    throw RunFailure(fmt::format(
        "mismatched collectives on {}: rank {} called {}, but {} reached MPI_Finalize without it", call->communicator,
        call->first.command.rank(), call->first.command.call_name, absent.empty() ? "others" : name_ranks(absent)));
  }
}

}  // namespace tutti::world
