#include <unistd.h>

#include <algorithm>

#include "native/backend/forcing.hpp"
#include "native/backend/synchronized_timer.hpp"
#include "native/backend/workload.hpp"

namespace tutti::native {
namespace {

// The ranks that take part in the trials of one layout.
struct Participants {
  Layout layout;
  OwnedComm comm;  // null on the other ranks
  std::optional<SynchronizedTimer> timer;
};

class MpiStopwatch final : public Stopwatch {
 public:
  MpiStopwatch() {
    int provided = 0;
    check_mpi(PMPI_Init(nullptr, nullptr));
    PMPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    rank_ = rank_in(MPI_COMM_WORLD);
    const Rank leader = node_leader_in(MPI_COMM_WORLD);
    std::vector<std::int32_t> hosts(to_size(size_of(MPI_COMM_WORLD)));
    check_mpi(PMPI_Allgather(&leader, 1, MPI_INT32_T, hosts.data(), 1, MPI_INT32_T, MPI_COMM_WORLD));
    const NodeTable table(hosts);
    const Layout real = table.layout();
    node_ = real.node_of(rank_);
    position_ = real.position_of(rank_);
    // Only the last node of a layout in blocks may be short.
    Rank per_node = real.ranks_on(0);
    for (Node node = 1; node + 1 < real.nodes(); ++node) per_node = std::min(per_node, real.ranks_on(node));
    const Node last = real.nodes() - 1;
    layout_ = Layout::in_blocks(last * per_node + std::min(per_node, real.ranks_on(last)), per_node);

    memory_per_rank_ = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / real.ranks_on(node_);
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &memory_per_rank_, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD));
  }

  Rank rank() const override { return rank_; }
  Rank launched_ranks() const override { return size_of(MPI_COMM_WORLD); }
  Layout layout() const override { return layout_; }
  std::string library_version() const override { return library_version_text(); }
  std::vector<std::string> library_algorithms(Collective collective) const override {
    return forcible_algorithms(collective);
  }

  Timing time(const Trial& trial, Seconds budget) override {
    const Seconds began = local_clock();
    Timing timing;
    if (!has_ranks_for(trial.layout)) return {.refusal = "the job has too few nodes, or too few ranks on each"};
    if (!participants_ || participants_->layout != trial.layout) choose_participants(trial.layout);
    try {
      if (participants_->comm) timing = time_among_participants(trial, budget);
    } catch (const Untimable& refusal) {
      timing.refusal = refusal.what();
    }
    timing.spent = local_clock() - began;
    return as_on_first_rank(timing);
  }

  void finish() override {
    participants_.reset();
    PMPI_T_finalize();
    PMPI_Finalize();
  }

 private:
  bool has_ranks_for(Layout wanted) const {
    const Node last = wanted.nodes() - 1;
    return wanted.nodes() <= layout_.nodes() && wanted.most_per_node() <= layout_.most_per_node() &&
           wanted.ranks_on(last) <= layout_.ranks_on(last);
  }

  void choose_participants(Layout layout) {
    participants_.emplace().layout = layout;
    const bool takes_part = node_ < layout.nodes() && position_ < layout.ranks_on(node_);
    check_mpi(PMPI_Comm_split(MPI_COMM_WORLD, takes_part ? 0 : MPI_UNDEFINED,
                              takes_part ? layout.member(node_, position_) : 0, participants_->comm.out()));
    if (takes_part) participants_->timer.emplace(participants_->comm.get());
  }

  void require_room(const Shape& shape, Bytes bytes) const {
    using enum Collective;
    const Operands root = operands_of(shape, regular_arguments(shape, bytes, 0));
    const Count largest = std::max(root.input.count, root.output.count);
    const bool has_displacements = has_private_counts(shape.collective) || shape.collective == allgatherv;
    const Count counted = has_displacements || reduces(shape.collective) ? largest : bytes;
    if (!std::in_range<int>(counted)) throw Untimable("its counts would not fit in an int");
    // Input, output, the expected output, and some for the algorithm.
    if (largest * shape.element_bytes > memory_per_rank_ / 8) throw Untimable("a node has too little memory for it");
  }

  Timing time_among_participants(const Trial& trial, Seconds budget) {
    const MPI_Comm comm = participants_->comm.get();
    const Shape shape = regular_shape(trial.collective, trial.layout, trial.bytes);
    require_room(shape, trial.bytes);
    Workload workload(shape, trial.bytes, rank_in(comm));
    if (trial.spec.empty()) {
      const Forcing forcing(trial, comm);
      return time_checked(workload, budget, [&] { check_mpi(workload.call_library(forcing.comm())); });
    }
    const PlainSelector selector;
    CachedPlan cached(selector, shape, parse_spec(trial.collective, trial.spec));
    const UserCall call = workload.user_call(comm);
    ShadowComm shadow(comm);
    Datatypes datatypes;
    return time_checked(workload, budget, [&] { shadow.run(cached, call, datatypes); });
  }

  // The first call makes the connections and touches the memory.
  Timing time_checked(Workload& workload, Seconds budget, const std::function<void()>& call) {
    SynchronizedTimer& timer = *participants_->timer;
    const auto is_wrong = [&] { return timer.largest(workload.check_and_wipe() ? 0 : 1) > 0; };
    Timing wrong{.refusal = "it gave a wrong result", .wrong = true};
    call();
    if (is_wrong()) return wrong;
    const Seconds median = timer.median_time(call, budget);
    return is_wrong() ? wrong : Timing{.median = median};
  }

  // The other ranks sleep meanwhile, so that they take no CPU time from the participants.
  Timing as_on_first_rank(const Timing& own) const {
    struct {
      Seconds median;
      Seconds spent;
      bool wrong;
      std::array<char, 200> refusal;
    } message{own.median, own.spent, own.wrong, {}};
    own.refusal.copy(message.refusal.data(), message.refusal.size() - 1);
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(PMPI_Ibcast(&message, sizeof message, MPI_BYTE, 0, MPI_COMM_WORLD, &request));
    for (int done = 0; !participants_->comm && !done; usleep(1000))
      check_mpi(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
    check_mpi(PMPI_Wait(&request, MPI_STATUS_IGNORE));
    return {message.median, message.spent, message.refusal.data(), message.wrong};
  }

  Rank rank_ = 0;
  Node node_ = 0;
  Rank position_ = 0;
  Layout layout_;
  Bytes memory_per_rank_ = 0;
  std::optional<Participants> participants_;
};

}  // namespace
}  // namespace tutti::native

extern "C" [[gnu::visibility("default")]] tutti::native::Stopwatch* tutti_start_stopwatch() {
  return new tutti::native::MpiStopwatch();
}
