#pragma once

#include "rank/calls/entry.hpp"

namespace tutti::rank {

// The arguments of a call of the Wait and Test families. Null and inactive requests count for nothing.
class Completion {
 public:
  using enum Request::Quorum;
  using Patience = Request::Patience;

  Completion(int count, Handles<Request> handles, Pointer<MPI_Status> statuses)
      : count_(static_cast<int>(non_negative(count, "count"))), handles_(handles), statuses_(statuses) {}

  // For MPI_Request_get_status and its kin, which leave the requests as they are.
  Completion& only_looking() { return only_looks_ = true, *this; }

  // Each returns whether it completed what it was asked to.

  bool complete_any(Patience patience, int& index) {
    index = first_done();
    client::pay_for_scan(to_size(index == MPI_UNDEFINED ? count_ : index));
    if (index == MPI_UNDEFINED) {
      if (!find_active()) return write_empty_status(0), true;
      if (!Request::await(active_, any, patience)) return false;
      index = first_done();
    }
    if (const auto error = finish(index, 0)) throw Error(*error);
    return true;
  }

  bool complete_all(Patience patience) {
    if (find_active() && !Request::await(active_, all, patience)) return false;
    for (int i = 0; i < count_; ++i) {
      if (active_at(i)) {
        finish_one_of_many(i, i);
      } else {
        write_empty_status(i);
      }
    }
    raise_first_error();
    return true;
  }

  void complete_some(Patience patience, int& completed, Pointer<int> indices) {
    client::pay_for_scan(to_size(count_));
    completed = find_active() ? 0 : MPI_UNDEFINED;
    if (active_.empty() || !Request::await(active_, any, patience)) return;
    for (int i = 0; i < count_; ++i) {
      if (!done_at(i)) continue;
      indices[completed] = i;
      finish_one_of_many(i, completed++);
    }
    raise_first_error();
  }

 private:
  Request* active_at(int i) const { return !handles_.is_null(i) && handles_[i].active() ? &handles_[i] : nullptr; }
  bool done_at(int i) const { return active_at(i) && handles_[i].done(); }

  int first_done() const {
    for (int i = 0; i < count_; ++i) {
      if (done_at(i)) return i;
    }
    return MPI_UNDEFINED;
  }

  // Says whether there are any.
  bool find_active() {
    active_.clear();
    for (int i = 0; i < count_; ++i) {
      if (Request* request = active_at(i)) active_.push_back(request);
    }
    return !active_.empty();
  }

  void set_error(int slot, int code) const {
    if (statuses_.get() != MPI_STATUSES_IGNORE) statuses_[slot].MPI_ERROR = code;
  }

  void write_empty_status(int slot) const {
    write_status(statuses_, {}, slot);
    set_error(slot, MPI_SUCCESS);
  }

  std::optional<Error> finish(int i, int slot) const {
    Request& request = handles_[i];
    if (only_looks_) return write_status(statuses_, request.status(), slot), std::nullopt;
    auto error = request.finish();
    write_status(statuses_, request.status(), slot);
    if (!request.persistent()) handles_.free(i);
    return error;
  }

  void finish_one_of_many(int i, int slot) {
    auto error = finish(i, slot);
    set_error(slot, error ? error->code.value_or(class_of(error->fault)) : MPI_SUCCESS);
    if (!first_error_) first_error_ = std::move(error);
  }

  void raise_first_error() const {
    if (first_error_) throw Error{Fault::in_status, first_error_->message, first_error_->context};
  }

  SpareList<Request*> active_;
  int count_;
  Handles<Request> handles_;
  Pointer<MPI_Status> statuses_;
  std::optional<Error> first_error_;
  bool only_looks_ = false;
};

namespace communicating {

using enum Request::Patience;

inline void Waitany(int count, Handles<Request> requests, int& index, Pointer<MPI_Status> status) {
  Completion(count, requests, status).complete_any(block, index);
}

inline void Testany(int count, Handles<Request> requests, int& index, int& flag, Pointer<MPI_Status> status) {
  flag = true;  // stands if the request ends in an error
  flag = Completion(count, requests, status).complete_any(poll, index);
}

inline void Wait(Handles<Request> request, Pointer<MPI_Status> status) {
  int index = 0;
  Waitany(1, request, index, status);
}

inline void Test(Handles<Request> request, int& flag, Pointer<MPI_Status> status) {
  int index = 0;
  Testany(1, request, index, flag, status);
}

inline void Waitall(int count, Handles<Request> requests, Pointer<MPI_Status> statuses) {
  Completion(count, requests, statuses).complete_all(block);
}

inline void Testall(int count, Handles<Request> requests, int& flag, Pointer<MPI_Status> statuses) {
  flag = true;
  flag = Completion(count, requests, statuses).complete_all(poll);
}

inline void Waitsome(int count, Handles<Request> requests, int& completed, Pointer<int> indices,
                     Pointer<MPI_Status> statuses) {
  Completion(count, requests, statuses).complete_some(block, completed, indices);
}

inline void Testsome(int count, Handles<Request> requests, int& completed, Pointer<int> indices,
                     Pointer<MPI_Status> statuses) {
  Completion(count, requests, statuses).complete_some(poll, completed, indices);
}

inline void Request_get_status_any(int count, Handles<Request> requests, int& index, int& flag,
                                   Pointer<MPI_Status> status) {
  flag = Completion(count, requests, status).only_looking().complete_any(poll, index);
}

inline void Request_get_status(In<Request> request, int& flag, Pointer<MPI_Status> status) {
  int index = 0;
  Request_get_status_any(1, {&request.handle, "request"}, index, flag, status);
}

inline void Request_get_status_all(int count, Handles<Request> requests, int& flag, Pointer<MPI_Status> statuses) {
  flag = Completion(count, requests, statuses).only_looking().complete_all(poll);
}

inline void Request_get_status_some(int count, Handles<Request> requests, int& completed, Pointer<int> indices,
                                    Pointer<MPI_Status> statuses) {
  Completion(count, requests, statuses).only_looking().complete_some(poll, completed, indices);
}

inline void Startall(int count, Handles<Request> requests) {
  for (int i = 0; i < non_negative(count, "count"); ++i) {
    Request& request = requests[i];
    if (!request.persistent()) fail(Fault::request, "the request is not persistent");
    if (request.active()) fail(Fault::request, "the request is still active: complete it before starting it again");
    request.start();
  }
}

inline void Start(Handles<Request> request) { Startall(1, request); }

inline void Cancel(Handles<Request> request) {
  if (request[0].active()) request[0].cancel();
}

inline void Request_free(Handles<Request> request) {
  const Ref<Request> freed = &request[0];
  request.free();
  freed->let_go();
}

}  // namespace communicating
}  // namespace tutti::rank
