#include "rank/objects/request.hpp"

#include <algorithm>

#include "rank/clock/clock.hpp"

namespace tutti::rank {
namespace {

// How many active requests the program holds, by the call that started them.
constinit std::vector<std::pair<const char*, Count>>* uncompleted = nullptr;

constinit std::vector<Request*>* abandoned = nullptr;

Count& uncompleted_of(const char* call) {
  if (uncompleted == nullptr) uncompleted = new std::vector<std::pair<const char*, Count>>;
  const auto known = std::ranges::find(*uncompleted, call, &std::pair<const char*, Count>::first);
  return known != uncompleted->end() ? known->second : uncompleted->emplace_back(call, 0).second;
}

}  // namespace

void Request::stop_counting() {
  if (counted_call_ != nullptr) --uncompleted_of(std::exchange(counted_call_, nullptr));
}

void Request::warn_of_uncompleted() {
  if (uncompleted == nullptr) return;
  const ClientUse use("MPI_Finalize");
  for (const auto& [call, count] : *uncompleted) {
    if (count > 0)
      client::warn(fmt::format("{} of {} never completed by a wait or test",
                               count == 1 ? "a request" : fmt::format("{} requests", count),
                               call + std::string(count == 1 ? " was" : " were")));
  }
}

void Request::open(Communicator& communicator, bool collective) {
  communicator_ = &communicator;
  collective_ = collective;
}

void Request::close() {
  stop_counting();
  transfers_.clear();
  communicator_ = duplicate_ = nullptr;
  persistent_ = active_ = false;
}

void Request::make_persistent() {
  persistent_ = true;
  if (collective_) duplicate_ = communicator_->duplicate();
}

void Request::start(bool blocking) {
  transfers_.clear();
  post((duplicate_ ? duplicate_ : communicator_)->context(), blocking);
  active_ = true;
  if (!blocking) ++uncompleted_of(counted_call_ = client::current_call());
}

std::optional<Error> Request::finish() {
  active_ = false;
  stop_counting();
  for (client::Transfer* transfer : transfers_) client::collect(*transfer);
  return conclude();
}

void Request::wait() {
  Request* const alone = this;
  await({&alone, 1}, Quorum::all, Patience::block);
}

void Request::run() {
  start(true);
  wait();
  if (const auto error = finish()) throw Error(*error);
}

void Request::abandon() {
  static constinit std::size_t next_sweep = 0;
  stop_counting();
  retain();
  if (abandoned == nullptr) abandoned = new std::vector<Request*>;
  abandoned->push_back(this);
  if (abandoned->size() < next_sweep) return;
  release_abandoned();
  next_sweep = 2 * abandoned->size();
}

void Request::release_abandoned() {
  std::erase_if(*abandoned, [](Request* request) {
    if (!request->done()) return false;
    request->release();
    return true;
  });
}

void Request::await_abandoned(const Communicator& communicator) {
  if (abandoned == nullptr) return;
  std::vector<Ref<Request>> due;
  std::ranges::copy_if(*abandoned, std::back_inserter(due),
                       [&](const Request* request) { return request->communicator_ == &communicator; });
  for (const Ref<Request>& request : due) {
    request->wait();
    for (client::Transfer* transfer : request->transfers_) client::collect(*transfer);
  }
  release_abandoned();
}

client::Transfer* Request::pending_transfer() const {
  const auto pending = std::ranges::find(transfers_, false, &client::Transfer::done);
  return pending == transfers_.end() ? nullptr : *pending;
}

bool Request::await(std::span<Request* const> requests, Quorum quorum, Patience patience) {
  SpareList<client::Transfer*> pending;
  const auto reached = [&] {
    return quorum == Quorum::all ? std::ranges::all_of(requests, &Request::done)
                                 : std::ranges::any_of(requests, &Request::done);
  };
  while (!reached()) {
    pending.clear();
    bool some_held = false;
    for (Request* request : requests) {
      if (request->is_held_) some_held = true, request->progress();
      if (quorum == Quorum::any) {
        // The request cannot end before this one does.
        if (client::Transfer* const transfer = request->pending_transfer()) pending.push_back(transfer);
      } else {
        std::ranges::remove_copy_if(request->transfers_, std::back_inserter(pending), &client::Transfer::done);
      }
    }
    if (patience == Patience::poll) return client::poll(pending), reached();
    if (some_held && reached()) break;
    const auto held = [requests] { return std::ranges::count(requests, true, &Request::is_held_); };
    if (some_held && threads::has_threads() && held() > 0) {
      client::wait_any(pending, [held, before = held()] { return held() != before; });
    } else if (pending.empty()) {
      fail(Fault::request, "the wait would never end: the request still needs MPI_Pready or MPI_Grequest_complete");
    } else if (quorum == Quorum::all || pending.size() == 1) {
      client::wait_all(pending);
    } else {
      client::wait_any(pending);
    }
  }
  return true;
}

}  // namespace tutti::rank
