#include "rank/objects/window.hpp"

#include <unistd.h>

#include "rank/clock/spin_sampler.hpp"
#include "rank/objects/collectives.hpp"
#include "rank/objects/exchange.hpp"

namespace tutti::rank {
namespace {

using WindowAction = protocol::WindowFields::Action;

Buffer no_data() { return {nullptr, 0}; }

void notify(Communicator& communicator, const auto& ranks, int tag) {
  const auto exchange = Exchange::on(communicator);
  for (const Rank rank : ranks) exchange->add_send(no_data(), rank, tag, SendMode::buffered);
  exchange->run();
}

Ref<Request> expect(Communicator& communicator, std::span<const Rank> ranks, int tag) {
  const auto exchange = Exchange::on(communicator);
  for (const Rank rank : ranks) exchange->add_receive(no_data(), rank, tag);
  exchange->start(true);
  return exchange;
}

// Says whether they have all come.
bool await_notices(Request& request, Request::Patience patience) {
  Request* const alone = &request;
  if (!request.active()) return true;
  if (!Request::await({&alone, 1}, Request::Quorum::all, patience)) return false;
  if (!request.active()) return true;  // another thread has waited for them too
  if (const auto error = request.finish()) throw Error(*error);
  return true;
}

}  // namespace

Window::Window(Communicator& parent, Flavor flavor, WindowMemory::Part own, Bytes alignment)
    : communicator_(parent.duplicate()), memory_(*communicator_, flavor, own, alignment) {
  change(WindowAction::create, memory_.own().base, memory_.own().size);
  barrier();
  client::watch_window(memory_.shared());
  start_sampling_spins();
}

void Window::free() {
  barrier();
  change(WindowAction::free);
  client::unwatch_window(memory_.shared());
  stop_sampling_spins();
}

void Window::change(WindowAction action, Address address, Bytes size) {
  client::change_window(communicator_->context(),
                        {action, !memory_.shared().empty(), communicator_->rank(), getpid(), address, size});
}

void Window::barrier() { collective_request({Collective::barrier, *communicator_, {}, {}, 0, nullptr, true})->run(); }

void Window::require_dynamic() const {
  if (memory_.flavor() != Flavor::dynamic)
    fail(Fault::window_flavor, "the window was not made by MPI_Win_create_dynamic");
}

void Window::attach(Address base, Bytes size) {
  require_dynamic();
  change(WindowAction::attach, base, non_negative(size, "size", Fault::window_size));
  attached_.insert(base);
}

void Window::detach(Address base) {
  require_dynamic();
  // MPICH ignores it, so programs that do this exist.
  if (!attached_.extract(base)) return client::warn("MPI_Win_detach was given memory that is not attached");
  change(WindowAction::detach, base);
}

Ref<WindowAccess> Window::access(const AccessArguments& arguments) {
  const Rank target = arguments.target;
  if (target == no_process) return nullptr;
  const WindowMemory::Part part = memory_.of(checked(target));
  auto access = make<WindowAccess>(arguments, memory_.flavor() == Flavor::dynamic ? std::nullopt : std::optional(part));
  epochs_.access(target);
  if (epochs_.is_started() && !posts_.contains(target))
    fail(Fault::epoch, "the target, rank {}, is not in the group that MPI_Win_start was given", target);
  if (access->bytes() == 0) return nullptr;
  if (epochs_.is_started() && !are_posted_) await_notices(*posts_.at(target), Request::Patience::block);
  make_room(access->bytes());
  access->post(*communicator_);
  accesses_.push_back(access);
  return access;
}

// An adapter's queue is only so long, and that bounds the engine's memory too.
void Window::make_room(Bytes bytes) {
  constexpr std::size_t most_accesses = 1024;
  constexpr Bytes most_bytes = 256 * MiB;
  const auto is_past = [&](int fraction, std::size_t accesses, Bytes under_way) {
    return accesses >= most_accesses / to_size(fraction) || under_way > most_bytes / fraction;
  };
  if (is_past(1, accesses_.size(), bytes_under_way_)) {
    std::vector<Ref<WindowAccess>> oldest;
    Bytes left = bytes_under_way_;
    for (const Ref<WindowAccess>& access : accesses_) {
      if (!is_past(2, accesses_.size() - oldest.size(), left)) break;
      left -= oldest.emplace_back(access)->bytes();
    }
    finish_accesses(oldest, nullptr);
  }
  bytes_under_way_ += bytes;
}

// Other threads may add accesses meanwhile, and finish some of these.
void Window::finish_accesses(std::span<const Ref<WindowAccess>> accesses, client::Transfer* also) {
  std::vector<client::Transfer*> transfers;
  for (const Ref<WindowAccess>& access : accesses) transfers.push_back(access.get());
  if (also) transfers.push_back(also);
  client::wait_all(transfers);
  for (const Ref<WindowAccess>& access : accesses) retire(*access);
  std::erase_if(accesses_, [&](const Ref<WindowAccess>& access) {
    if (access->is_finished()) bytes_under_way_ -= access->bytes();
    return access->is_finished();
  });
  if (also) client::collect(*also);
}

void Window::retire(WindowAccess& access) {
  if (std::optional<Error> error = access.finish(); error && !failure_) failure_ = std::move(error);
}

void Window::raise_failure() {
  if (failure_) throw Error(*std::exchange(failure_, std::nullopt));
}

// Says whether there was anything to complete.
bool Window::await_accesses(std::optional<Rank> target, Completion completion, client::Transfer* also) {
  const auto is_meant = [&](const Ref<WindowAccess>& access) {
    return (!target || access->target() == target) && (completion == Completion::remote || !access->is_local_at_once());
  };
  std::vector<Ref<WindowAccess>> meant;
  std::ranges::copy_if(accesses_, std::back_inserter(meant), is_meant);
  if (meant.empty() && !also) return false;
  finish_accesses(meant, also);
  return true;
}

void Window::fence(bool no_precede, bool no_succeed) {
  epochs_.fence(no_precede, no_succeed);
  await_accesses(std::nullopt, Completion::remote);
  barrier();
  raise_failure();
}

std::vector<Rank> Window::ranks_of(const Group& group) const {
  std::vector<Rank> ranks = group.world_ranks();
  for (Rank& rank : ranks) {
    const std::optional<Rank> own = communicator_->group().rank_of(rank);
    if (!own) fail(Fault::group, "the group is not a subset of the window's");
    rank = *own;
  }
  return ranks;
}

void Window::post(const Group& origins) {
  const std::vector<Rank> ranks = ranks_of(origins);
  epochs_.post();
  completions_ = expect(*communicator_, ranks, protocol::complete_tag);
  notify(*communicator_, ranks, protocol::post_tag);
}

// It does not wait: the first access to each target does.
void Window::start(const Group& targets, bool are_posted) {
  const std::vector<Rank> ranks = ranks_of(targets);
  epochs_.start();
  are_posted_ = are_posted;
  for (const Rank rank : ranks) posts_[rank] = expect(*communicator_, {&rank, 1}, protocol::post_tag);
}

void Window::complete() {
  epochs_.complete();
  await_accesses(std::nullopt, Completion::remote);
  for (const auto& [target, posted] : std::exchange(posts_, {})) {
    await_notices(*posted, Request::Patience::block);
    notify(*communicator_, std::array{target}, protocol::complete_tag);
  }
  raise_failure();
}

bool Window::wait(Request::Patience patience) {
  epochs_.require_posted();
  if (!await_notices(*completions_, patience)) return false;
  epochs_.end_exposure();
  completions_ = nullptr;
  return true;
}

// A release to one target travels behind the accesses, and so they share one round trip.
void Window::exchange_lock(std::optional<Rank> target, Epochs::HeldLock lock, bool releases) {
  if (lock.is_asserted) {
    // A loop of such empty epochs may be waiting for the rank's own window to change.
    if (releases && !await_accesses(target, Completion::remote)) client::poll({});
    return;
  }
  if (!target) await_accesses(target, Completion::remote);
  client::Transfer transfer;
  const auto process =
      target ? protocol::process_of(communicator_->group().world_rank(*target)) : protocol::all_targets;
  client::post_lock(transfer, communicator_->context(), {process, lock.is_exclusive, releases});
  await_accesses(target, Completion::remote, &transfer);
}

void Window::lock(Rank target, Epochs::HeldLock lock) {
  if (target == no_process) return;
  epochs_.lock(checked(target), lock);
  exchange_lock(target, lock, false);
}

void Window::unlock(Rank target) {
  if (target == no_process) return;
  exchange_lock(target, epochs_.unlock(checked(target)), true);
  raise_failure();
}

void Window::lock_all(Epochs::HeldLock lock) {
  epochs_.lock_all(lock);
  exchange_lock(std::nullopt, lock, false);
}

void Window::unlock_all() {
  exchange_lock(std::nullopt, epochs_.unlock_all(), true);
  raise_failure();
}

void Window::flush(std::optional<Rank> target, Completion completion) {
  if (target == no_process) return;
  if (target) checked(*target);
  epochs_.require_passive();
  // With nothing to complete, it may be the call by which a loop lets MPI make progress.
  if (!await_accesses(target, completion)) client::poll({});
  raise_failure();
}

}  // namespace tutti::rank
