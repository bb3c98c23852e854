#include "native/backend/communicator.hpp"

#include <fmt/core.h>

#include <atomic>
#include <bit>

#include "report/fallback_note.hpp"

namespace tutti::native {
namespace {

constexpr std::size_t most_choices = 1024;

// A library has only so many communicators (MPICH about 2,000), and the program must not run out because of ours.
constexpr int most_channels = 128;
std::atomic<int> open_channels = 0;

}  // namespace

Communicator::Communicator(MPI_Comm comm, std::span<const std::int32_t> host_of_rank, const Selector* selector)
    : comm_(comm), rank_(rank_in(comm)), nodes_(host_of_rank), selector_(selector) {}

Communicator::~Communicator() {
  if (channel_) --open_channels;
}

template <typename Work>
int Communicator::reporting_errors(Work work) noexcept {
  int code = MPI_SUCCESS;
  try {
    work();
    return code;
  } catch (const MpiError& error) {
    PMPI_Error_class(error.code, &code);  // MPICH's error handlers refuse its own detailed codes
  } catch (const std::bad_alloc&) {
    code = MPI_ERR_NO_MEM;
  } catch (const std::exception& error) {
    fmt::print(stderr, "tutti: {}\n", error.what());
    code = MPI_ERR_INTERN;
  }
  PMPI_Comm_call_errhandler(comm_, code);
  return code;
}

int Communicator::run_routine(Routine& routine, const UserCall& call) noexcept {
  return reporting_errors([&] { channel_->run(routine, call, datatypes_); });
}

int Communicator::choose(const UserCall& call) noexcept {
  Recent& recent = recent_[index_of(call.collective)];
  recent = {};
  return reporting_errors([&] {
    const std::optional<CallSize> size = size_up(call, nodes_.layout(), rank_, datatypes_);
    if (!size) return;
    const std::int64_t start = ticks_now();
    const Choice& choice = choice_for(size->shape, size->bytes);
    choice.tally->ticks += ticks_now() - start;  // opening the channel waits for the other ranks
    const Signature signature = signature_of(call);
    // Only some ranks would find out, and the others would wait for them.
    const bool checks_operation = choice.routine && reduces(call.collective) && size->shape.count > 0;
    if (checks_operation && size->shape.builtin_operation) {
      std::array<std::byte, 2> unused{};
      if (PMPI_Reduce_local(&unused[0], &unused[1], 0, signature.type, call.op) != MPI_SUCCESS) return;
    }
    const bool predefined = signature.count == 0 || datatypes_(signature.type).predefined;
    recent = {signature, signature.single_count && predefined && size->shape.builtin_operation, &choice, size->bytes};
  });
}

const Communicator::Choice& Communicator::choice_for(Shape shape, Bytes bytes) {
  const int size_class = has_private_counts(shape.collective) ? 0 : static_cast<int>(std::bit_width(to_size(bytes)));
  if (!selector_) shape = {.collective = shape.collective, .layout = shape.layout, .count = size_class};
  if (const auto known = choices_.find(shape); known != choices_.end()) return known->second;
  if (choices_.size() == most_choices) {
    choices_.clear();
    recent_ = {};
  }

  TallyKey key{shape.collective, size_class, shape.size(), shape.layout.most_per_node(), "native"};
  std::unique_ptr<Routine> routine = selector_ ? std::make_unique<Routine>(*selector_, shape) : nullptr;
  if (!routine || routine->plan.is_native()) {
    routine.reset();
  } else if (open_channel()) {
    key.algorithm = routine->plan.full_spec().text();
    key.fallback = report::fallback_note(routine->plan);
  } else {
    key.fallback = fmt::format("Tutti serves at most {} communicators of a rank at a time", most_channels);
    routine.reset();
  }
  return choices_[shape] = {std::move(routine), &tallies_[key]};
}

// Every rank comes here in the same call: the first on this communicator that is not native.
bool Communicator::open_channel() {
  if (channel_ || channel_refused_) return !channel_refused_;
  int most_open = open_channels;
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &most_open, 1, MPI_INT, MPI_MAX, comm_));
  channel_refused_ = most_open >= most_channels;
  if (channel_refused_) return false;
  channel_.emplace(comm_);
  ++open_channels;
  return true;
}

}  // namespace tutti::native
