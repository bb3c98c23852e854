#pragma once

#include <deque>
#include <set>

#include "rank/objects/window_access.hpp"
#include "rank/objects/window_epochs.hpp"

namespace tutti::rank {

// Targets are ranks of the window, and may be no_process.
class Window final : public ErrorContext {
 public:
  // Collective.
  Window(Communicator& parent, Flavor flavor, WindowMemory::Part own, Bytes alignment);
  // Collective. The memory lasts as long as the object.
  void free();

  Communicator& communicator() const { return *communicator_; }
  const WindowMemory& memory() const { return memory_; }
  const Epochs& epochs() const { return epochs_; }
  void attach(Address base, Bytes size);
  void detach(Address base);

  // Posts it. Null if it needs no message.
  Ref<WindowAccess> access(const AccessArguments& arguments);

  void fence(bool no_precede, bool no_succeed);
  void post(const Group& origins);
  void start(const Group& targets, bool are_posted);
  void complete();
  // Says whether the exposure epoch has ended.
  bool wait(Request::Patience patience);
  void lock(Rank target, Epochs::HeldLock lock);
  void unlock(Rank target);
  void lock_all(Epochs::HeldLock lock);
  void unlock_all();
  enum class Completion : std::uint8_t { local, remote };
  // No target means all.
  void flush(std::optional<Rank> target, Completion completion);

  Ref<Info> hints;
  // What the predefined attributes point to.
  struct {
    int unit, flavor, model;
  } description{};

 private:
  void change(protocol::WindowFields::Action action, Address address = 0, Bytes size = 0);
  void require_dynamic() const;
  Rank checked(Rank target) const { return rank_below(communicator_->size(), target, "target's rank"); }
  std::vector<Rank> ranks_of(const Group& group) const;
  void exchange_lock(std::optional<Rank> target, Epochs::HeldLock lock, bool releases);
  bool await_accesses(std::optional<Rank> target, Completion completion, client::Transfer* also = nullptr);
  void make_room(Bytes bytes);
  void finish_accesses(std::span<const Ref<WindowAccess>> accesses, client::Transfer* also);
  void retire(WindowAccess& access);
  void raise_failure();
  void barrier();

  Ref<Communicator> communicator_;
  WindowMemory memory_;
  Epochs epochs_;
  std::multiset<Address> attached_;
  std::deque<Ref<WindowAccess>> accesses_;  // that are not known to be complete, oldest first
  Bytes bytes_under_way_ = 0;
  std::optional<Error> failure_;        // of an access, which the next synchronising call raises
  std::map<Rank, Ref<Request>> posts_;  // by target of MPI_Win_start: the message that says it has posted
  bool are_posted_ = false;             // as the program has asserted
  Ref<Request> completions_;            // the messages that end the exposure epoch
};

}  // namespace tutti::rank
