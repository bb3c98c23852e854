#include "native/backend/communicator.hpp"

#include <fmt/core.h>

#include <bit>

#include "report/fallback_note.hpp"

namespace tutti::native {
namespace {

constexpr std::size_t most_choices = 1024;
constexpr std::uint64_t most_calls_between_agreements = 256;

int size_class_of(const Shape& shape, Bytes bytes) {
  return has_private_counts(shape.collective) ? 0 : static_cast<int>(std::bit_width(to_size(bytes)));
}

}  // namespace

Communicator::Communicator(MPI_Comm comm, std::span<const std::int32_t> host_of_rank, const Selector* selector,
                           Notebook* notebook, ShadowWorld& world, DryRun& dry_run)
    : comm_(comm),
      rank_(rank_in(comm)),
      size_(size_of(comm)),
      nodes_(host_of_rank),
      selector_(selector),
      world_(&world),
      check_(dry_run, datatypes_, rank_, size_),
      learner_(notebook ? std::make_unique<Learner>(*notebook, nodes_.layout(), rank_) : nullptr) {}

Communicator::~Communicator() {
  if (shadow_) world_->close_route(shadow_->route());
}

template <typename Work>
int Communicator::catching_errors(Work work) noexcept {
  const InCall guard(*this);
  int code = MPI_SUCCESS;
  try {
    work();
  } catch (const MpiError& error) {
    PMPI_Error_class(error.code, &code);  // MPICH's error handlers refuse its own detailed codes
  } catch (const std::bad_alloc&) {
    code = MPI_ERR_NO_MEM;
  } catch (const std::exception& error) {
    fmt::print(stderr, "tutti: {}\n", error.what());
    code = MPI_ERR_INTERN;
  }
  return code;
}

// This and the library's handling of a faulty call come last, since the error handler may make collective calls, free
// the communicator, or never return.
int Communicator::raise(int code) const {
  if (code != MPI_SUCCESS) PMPI_Comm_call_errhandler(comm_, code);
  return code;
}

int Communicator::examine_and_run(UserCall call, Library library) {
  Recent now{signature_of(call)};
  ArgumentCheck::Finding finding;
  const int code = catching_errors([&] {
    finding = check_.examine(call);
    if (finding.verdict == Verdict::faulty) return;
    const CallSize size = size_up(call, nodes_.layout(), rank_, datatypes_);
    const std::int64_t start = ticks_now();
    now.choice = &choice_for(size.shape, size.bytes);
    if (now.choice->cached && is_time_to_agree(call.collective)) {
      agree_on_gpu();
      now.choice = &choice_for(size.shape, size.bytes);
    }
    now.choice->tally->ticks += ticks_now() - start;  // it may have waited for the other ranks
    now.footprint = finding.footprint;
    now.bytes = size.bytes;
    if (finding.is_plain && size.shape.builtin_operation) recent_[index_of(call.collective)] = now;
  });
  if (code != MPI_SUCCESS) return raise(code);
  if (finding.verdict != Verdict::faulty && now.choice->wants_trial()) {
    return run_trial(*now.choice, now.bytes, call, library, finding.verdict);
  }
  if (finding.verdict == Verdict::faulty_result && now.choice->cached) run_plan(*now.choice, now.bytes, call);
  if (finding.verdict != Verdict::sound) return library();
  if (now.choice->cached) return raise(run_plan(*now.choice, now.bytes, call));
  const InCall guard(*this);
  return now.choice->tally->count(now.bytes, library);
}

int Communicator::repeat(const Recent& recent, UserCall call, Library library) {
  if (is_time_to_agree(call.collective)) [[unlikely]] {
    const std::int64_t start = ticks_now();
    Tally* tally = recent.choice->tally;
    if (const int code = catching_errors([&] { agree_on_gpu(); }); code != MPI_SUCCESS) return raise(code);
    tally->ticks += ticks_now() - start;
    if (!refusal_.empty()) return examine_and_run(call, library);
  }
  return raise(run_plan(*recent.choice, recent.bytes, call));
}

// A rank whose result buffer is faulty takes part like the others, so that its study stays in step with theirs.
int Communicator::run_trial(Choice& usual, Bytes bytes, UserCall call, Library library, Verdict verdict) {
  // Copies, since the choices may be forgotten.
  learn::Study& study = *usual.study;
  const Shape shape = usual.shape;
  Tally* tally = usual.tally;

  const Choice* entrant = nullptr;
  std::int64_t start = ticks_now();
  int code = catching_errors([&] {
    shadow_ ? agree_on_gpu() : open_shadow();  // late ranks are waited for here, outside the timing
    if (!shadow_ || !refusal_.empty()) return forget_choices();
    entrant = &next_entrant(usual, bytes);
    tally = entrant->tally;
    learner_->begin_trial(*shadow_);
  });
  tally->ticks += ticks_now() - start;
  if (code != MPI_SUCCESS) return raise(code);

  const bool by_library = !entrant || !entrant->cached;
  if (by_library) {
    const InCall guard(*this);
    code = tally->count(bytes, library);
  } else if (verdict != Verdict::faulty_result_layout) {
    code = run_plan(*entrant, bytes, call);
  }
  if (!entrant) return code;

  start = ticks_now();
  const int learning_code = catching_errors([&] { learner_->end_trial(*shadow_, study, shape, bytes); });  // NOLINT
  tally->ticks += ticks_now() - start;
  if (study.is_settled()) forget_choices();
  if (by_library) return code != MPI_SUCCESS ? code : raise(learning_code);
  if (verdict != Verdict::sound) return library();
  return raise(code != MPI_SUCCESS ? code : learning_code);
}

int Communicator::run_plan(const Choice& choice, Bytes bytes, UserCall& call) {
  // The other ranks do not know yet, and go on with the algorithm.
  if (world_->may_see_device_memory() && call.staging != Staging::discard_result)
    call.staging = Staging::through_library;
  return choice.tally->count(bytes, [&] {
    return catching_errors([&] { shadow_->run(*choice.cached, call, datatypes_); });  // NOLINT: a plan has a shadow
  });
}

Communicator::Choice& Communicator::choice_for(Shape shape, Bytes bytes) {
  if (!selector_)
    shape = {.collective = shape.collective, .layout = shape.layout, .count = size_class_of(shape, bytes)};
  if (const auto known = choices_.find(shape); known != choices_.end()) return known->second;
  if (choices_.size() == most_choices) forget_choices();

  Choice choice = make_choice(shape, bytes, {});
  if (learn::Study* study = learner_ && !choice.cached && refusal_.empty() ? learner_->study_of(shape) : nullptr) {
    if (study->is_settled()) {
      choice = make_choice(shape, bytes, study->winner());
    } else {
      choice.study = study;
    }
  }
  return choices_[shape] = std::move(choice);
}

const Communicator::Choice& Communicator::next_entrant(Choice& usual, Bytes bytes) {
  const learn::Race::Entrant next = usual.study->next();
  usual.entrants.resize(std::max(usual.entrants.size(), next + 1));
  Choice& entrant = usual.entrants[next];
  if (!entrant.tally) entrant = make_choice(usual.shape, bytes, usual.study->algorithm_of(next));
  return entrant;
}

Communicator::Choice Communicator::make_choice(const Shape& shape, Bytes bytes, const Spec& wanted) {
  TallyKey key{shape.collective, size_class_of(shape, bytes), shape.size(), shape.layout.most_per_node(), "native"};
  std::unique_ptr<CachedPlan> cached = selector_ ? std::make_unique<CachedPlan>(*selector_, shape, wanted) : nullptr;
  if (cached && cached->plan.is_native()) cached.reset();
  if (cached && !shadow_ && refusal_.empty()) open_shadow();
  if (cached && refusal_.empty()) {
    key.algorithm = cached->plan.full_spec().text();
    key.fallback = report::fallback_note(cached->plan);
  } else if (cached) {
    key.fallback = refusal_;
    cached.reset();
  }
  return {.cached = std::move(cached), .tally = &tallies_[key], .shape = shape};
}

// Every rank comes here in the same call: the first on this communicator that is not native.
void Communicator::open_shadow() {
  agree_on_gpu();
  if (!refusal_.empty()) return;
  if (std::optional<Route> route = world_->open_route(comm_)) {
    shadow_.emplace(std::move(*route), rank_);
  } else {
    refusal_ = "the library has too few message tags for so many communicators";
  }
}

// A GPU runtime may be loaded at any time. Ranks compare notes ever more rarely, and only in calls that make each wait
// for all the others anyway.
bool Communicator::is_time_to_agree(Collective collective) {
  if (has_root(collective) || is_scan(collective) || has_private_counts(collective)) return false;
  const std::uint64_t calls = ++synchronizing_calls_;
  return calls % most_calls_between_agreements == 0 || (calls > 1 && std::has_single_bit(calls));
}

void Communicator::agree_on_gpu() {
  if (!world_->agree_on_gpu(comm_)) return;
  refusal_ = "a rank has loaded a GPU runtime";
  forget_choices();
}

void Communicator::forget_choices() {
  choices_.clear();
  recent_ = {};
}

}  // namespace tutti::native
