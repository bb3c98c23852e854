#include "rank/objects/request.hpp"

#include <algorithm>

namespace tutti::rank {

void Request::open(Communicator& communicator, bool collective) {
  communicator_ = &communicator;
  collective_ = collective;
}

void Request::close() {
  transfers_.clear();
  communicator_ = channel_ = nullptr;
  persistent_ = active_ = false;
}

void Request::make_persistent() {
  persistent_ = true;
  if (collective_) channel_ = communicator_->duplicate();
}

void Request::start(bool blocking) {
  transfers_.clear();
  post((channel_ ? channel_ : communicator_)->context(), blocking);
  active_ = true;
}

std::optional<Error> Request::finish() {
  active_ = false;
  for (client::Transfer* transfer : transfers_) client::collect(*transfer);
  return conclude();
}

void Request::start_and_wait() {
  start(true);
  Request* const alone = this;
  await({&alone, 1}, Quorum::all, Patience::block);
}

void Request::run() {
  start_and_wait();
  if (const auto error = finish()) throw Error(*error);
}

void Request::abandon() {
  static constinit std::vector<Request*> abandoned;
  static constinit std::size_t next_sweep = 0;
  retain();
  abandoned.push_back(this);
  if (abandoned.size() < next_sweep) return;
  std::erase_if(abandoned, [](Request* request) {
    if (!request->done()) return false;
    request->release();
    return true;
  });
  next_sweep = 2 * abandoned.size();
}

client::Transfer* Request::pending_transfer() const {
  const auto pending = std::ranges::find(transfers_, false, &client::Transfer::done);
  return pending == transfers_.end() ? nullptr : *pending;
}

bool Request::await(std::span<Request* const> requests, Quorum quorum, Patience patience) {
  static constinit std::vector<client::Transfer*> pending;
  const auto reached = [&] {
    return quorum == Quorum::all ? std::ranges::all_of(requests, &Request::done)
                                 : std::ranges::any_of(requests, &Request::done);
  };
  while (!reached()) {
    pending.clear();
    for (const Request* request : requests) {
      if (quorum == Quorum::any) {
        pending.push_back(request->pending_transfer());  // the request cannot end before this one does
      } else {
        std::ranges::remove_copy_if(request->transfers_, std::back_inserter(pending), &client::Transfer::done);
      }
    }
    const std::size_t needed = quorum == Quorum::any ? 1 : pending.size();
    if (patience == Patience::poll) return client::test(pending, needed) && reached();
    client::wait(pending, needed);
  }
  return true;
}

}  // namespace tutti::rank
