#include "native/record/window.hpp"

namespace tutti::native {

using record::Verb;

Window::Window(RealRecorder& recorder, Handles& handles, MPI_Comm comm)
    : recorder_(recorder), handles_(handles), communicator_(handles.duplicate(comm)) {
  add({.verb = Verb::window});
  handles_.synchronise(communicator_);
}

void Window::free() {
  fence(0);
  add({.verb = Verb::window, .releases = true});
  handles_.release(communicator_.context);
}

record::Serial Window::add(record::Record record) {
  record.context = communicator_.context;
  record.rank = communicator_.rank;
  return recorder_.add(std::move(record));
}

void Window::await(Rank peer, std::initializer_list<Pending*> lists) {
  std::vector<record::Serial> operations;
  for (Pending* pending : lists) {
    const auto [first, end] =
        peer == everybody ? std::pair(pending->begin(), pending->end()) : pending->equal_range(peer);
    for (auto entry = first; entry != end; ++entry) operations.push_back(entry->second);
    pending->erase(first, end);
  }
  if (!operations.empty()) recorder_.add(record::Record{.verb = Verb::wait, .operations = std::move(operations)});
}

record::Serial Window::access(Rank target, Access access) {
  const Rank peer = world_rank(target);
  if (peer == nobody || access.at_target == 0) return 0;
  await(peer, {&posts_});
  const record::Serial serial = add({.verb = Verb::access,
                                     .peer = peer,
                                     .bytes = access.sent,
                                     .count = 1,
                                     .output_bytes = access.at_target,
                                     .op = Operator::sum,
                                     .scalar = Scalar::int8,
                                     .update = access.update,
                                     .fetches = access.fetches});
  (access.fetches ? fetches_ : updates_).emplace(peer, serial);
  return access.fetches ? serial : 0;
}

void Window::flush(Rank target) { await(world_rank(target), {&fetches_, &updates_}); }
void Window::flush_all() { await(everybody, {&fetches_, &updates_}); }
void Window::flush_local(Rank target) { await(world_rank(target), {&fetches_}); }
void Window::flush_local_all() { await(everybody, {&fetches_}); }

void Window::fence(int /*assertion*/) {
  flush_all();
  handles_.synchronise(communicator_);
}

void Window::take_lock(Rank peer, bool is_exclusive, int assertion) {
  if (peer == nobody || (assertion & MPI_MODE_NOCHECK) != 0) return;
  locks_[peer] = is_exclusive;
  add({.verb = Verb::lock, .peer = peer, .is_blocking = true, .is_exclusive = is_exclusive});
}

// A release to one target travels behind the accesses.
void Window::release_lock(Rank peer) {
  if (peer == everybody) flush_all();
  if (const auto held = locks_.extract(peer))
    updates_.emplace(peer, add({.verb = Verb::lock, .peer = peer, .is_exclusive = held.mapped(), .releases = true}));
  await(peer, {&fetches_, &updates_});
}

void Window::lock(int kind, Rank target, int assertion) {
  take_lock(world_rank(target), kind == MPI_LOCK_EXCLUSIVE, assertion);
}
void Window::unlock(Rank target) { release_lock(world_rank(target)); }
void Window::lock_all(int assertion) { take_lock(everybody, false, assertion); }
void Window::unlock_all() { release_lock(everybody); }

void Window::notify(Rank peer, int tag) {
  add({.verb = Verb::send, .peer = peer, .tag = tag, .mode = SendMode::buffered, .is_blocking = true});
}

record::Serial Window::expect(Rank peer, int tag) { return add({.verb = Verb::receive, .peer = peer, .tag = tag}); }

void Window::post(MPI_Group origins, int /*assertion*/) {
  for (const Rank peer : world_ranks_of(origins)) {
    completions_.emplace(peer, expect(peer, protocol::complete_tag));
    notify(peer, protocol::post_tag);
  }
}

void Window::start(MPI_Group targets, int /*assertion*/) {
  targets_ = world_ranks_of(targets);
  for (const Rank peer : targets_) posts_.emplace(peer, expect(peer, protocol::post_tag));
}

void Window::complete() {
  await(everybody, {&posts_, &fetches_, &updates_});
  for (const Rank peer : targets_) notify(peer, protocol::complete_tag);
}

void Window::wait() { await(everybody, {&completions_}); }

}  // namespace tutti::native
