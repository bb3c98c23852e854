#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <unordered_map>

#include "native/backend/argument_check.hpp"
#include "native/backend/learner.hpp"
#include "native/backend/shadow_comm.hpp"
#include "native/backend/shadow_world.hpp"
#include "native/backend/tally.hpp"

namespace tutti::native {

// What `tutti exec` keeps for one of the program's communicators. It needs no lock: MPI lets only one thread at a time
// make a collective call on a communicator.
class Communicator {
 public:
  // Without a selector everything goes to the library. Without a notebook nothing is learned.
  Communicator(MPI_Comm comm, std::span<const std::int32_t> host_of_rank, const Selector* selector, Notebook* notebook,
               ShadowWorld& world, DryRun& dry_run);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  // `call` gives the UserCall, and `library` passes it on. Returns MPI's error code.
  int run(const auto& call, const auto& library) {
    // The library may build its own functions from public collectives.
    if (in_call_) return library();
    const Recent& recent = recent_[index_of(call().collective)];
    if (!recent.choice || recent.signature != signature_of(call()) || !recent.footprint.admits(call())) {
      return examine_and_run(call(), library);
    }
    if (recent.choice->cached) return repeat(recent, call(), library);
    if (recent.choice->wants_trial()) [[unlikely]] {
      return run_trial(*recent.choice, recent.bytes, call(), library);
    }
    const InCall guard(*this);
    return recent.choice->tally->count(recent.bytes, library);
  }

  bool is_in_call() const { return in_call_; }
  const Tallies& tallies() const { return tallies_; }

 private:
  using Library = absl::FunctionRef<int()>;
  using Verdict = ArgumentCheck::Verdict;

  // How calls of one shape are run and counted.
  struct Choice {
    std::unique_ptr<CachedPlan> cached;  // null for the library
    Tally* tally = nullptr;
    // While such calls are being learned, and go to the library unless they are trials:
    learn::Study* study = nullptr;
    Shape shape;
    std::vector<Choice> entrants;  // made as they are first tried

    bool wants_trial() const { return study != nullptr && study->wants_trial(); }
  };
  // Calls with equal signatures differ only in their addresses and root, if they are plain.
  struct Signature {
    Count send_count = 0;
    Count receive_count = 0;
    MPI_Datatype send_type = MPI_DATATYPE_NULL;
    MPI_Datatype receive_type = MPI_DATATYPE_NULL;
    MPI_Op op = MPI_OP_NULL;
    bool in_place = false;
    bool root_exists = false;
    bool is_root = false;
    bool operator==(const Signature&) const = default;
  };
  // The last plain call of a collective.
  struct Recent {
    Signature signature;
    Footprint footprint;
    Choice* choice = nullptr;
    Bytes bytes = 0;
  };
  struct HashShape {
    std::size_t operator()(const Shape& shape) const {
      return to_size(shape.count) * all_collectives.size() + index_of(shape.collective);
    }
  };
  // An error handler may throw.
  struct InCall {
    explicit InCall(Communicator& communicator) : flag(communicator.in_call_) { flag = true; }
    InCall(const InCall&) = delete;
    InCall& operator=(const InCall&) = delete;
    ~InCall() { flag = false; }
    bool& flag;
  };

  Signature signature_of(const UserCall& call) const {
    return {call.send.count,
            call.receive.count,
            call.send.type,
            call.receive.type,
            call.op,
            call.in_place(rank_),
            call.root >= 0 && call.root < size_,
            has_root(call.collective) && call.collective != Collective::bcast && call.root == rank_};
  }

  [[gnu::noinline]] int examine_and_run(UserCall call, Library library);
  [[gnu::noinline]] int repeat(const Recent& recent, UserCall call, Library library);
  [[gnu::noinline]] int run_trial(Choice& usual, Bytes bytes, UserCall call, Library library,
                                  Verdict verdict = Verdict::sound);
  int run_plan(const Choice& choice, Bytes bytes, UserCall& call);
  template <typename Work>
  int catching_errors(Work work) noexcept;
  int raise(int code) const;

  Choice& choice_for(Shape shape, Bytes bytes);
  const Choice& next_entrant(Choice& usual, Bytes bytes);
  Choice make_choice(const Shape& shape, Bytes bytes, const Spec& wanted);
  void open_shadow();
  bool is_time_to_agree(Collective collective);
  void agree_on_gpu();
  void forget_choices();

  MPI_Comm comm_;
  Rank rank_;
  Rank size_;
  bool in_call_ = false;
  NodeTable nodes_;
  const Selector* selector_;
  ShadowWorld* world_;
  std::array<Recent, all_collectives.size()> recent_;
  Datatypes datatypes_;
  ArgumentCheck check_;
  std::unordered_map<Shape, Choice, HashShape> choices_;
  Tallies tallies_;
  std::optional<ShadowComm> shadow_;
  std::unique_ptr<Learner> learner_;
  std::string_view refusal_;  // why all its ranks leave every call to the library, if they do
  std::uint64_t synchronizing_calls_ = 0;
};

}  // namespace tutti::native
