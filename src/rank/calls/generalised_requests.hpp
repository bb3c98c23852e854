#pragma once

#include "rank/calls/entry.hpp"

namespace tutti::rank {

// An operation that the program carries out itself.
class GeneralisedRequest final : public Request {
 public:
  // Each returns an error code.
  struct Callbacks {
    std::function<int(MPI_Status&)> query;
    std::function<int()> free;
    std::function<int(bool is_complete)> cancel;
  };

  GeneralisedRequest(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                     MPI_Grequest_cancel_function* cancel, void* state)
      : query_function(query), free_function(free), cancel_function(cancel), state(state) {
    open(Communicator::world(), false);
  }
  ~GeneralisedRequest() override { close(); }

  // Any thread may call it, even while another waits.
  void complete() {
    if (!is_held_) fail(Fault::request, "the request is complete already");
    is_held_ = false;
    if (is_let_go_) check("free", unlocked(callbacks.free));
  }

  void cancel() override { check("cancel", unlocked(callbacks.cancel, done())); }
  Status status() const override { return active() ? queried() : final_status_; }

  void let_go() override {
    is_let_go_ = true;
    if (!done()) return abandon();
    check("free", unlocked(callbacks.free));
  }

  MPI_Grequest_query_function* query_function;
  MPI_Grequest_free_function* free_function;
  MPI_Grequest_cancel_function* cancel_function;
  void* state;
  // A language's wrappers may have their own way to call those.
  Callbacks callbacks = {
      [this](MPI_Status& status) { return query_function ? query_function(state, &status) : 0; },
      [this] { return free_function ? free_function(state) : 0; },
      [this](bool is_complete) { return cancel_function ? cancel_function(state, is_complete) : 0; }};

 private:
  template <class Callback, class... Arguments>
  static int unlocked(const Callback& callback, Arguments&&... arguments) {
    const threads::Unlocked unlocked;
    return callback(std::forward<Arguments>(arguments)...);
  }

  static std::optional<Error> error_of(const char* callback, int code) {
    if (code == MPI_SUCCESS) return std::nullopt;
    return Error{Fault::other, fmt::format("the request's {} function returned {}", callback, code), {}, code};
  }

  static void check(const char* callback, int code) {
    if (const auto error = error_of(callback, code)) throw Error(*error);
  }

  int query_into(Status& result) const {
    MPI_Status status{};
    write_status({&status, ""}, {});
    const int code = unlocked(callbacks.query, status);
    result = {to_rank(status.MPI_SOURCE), status.MPI_TAG == MPI_ANY_TAG ? client::any_tag : status.MPI_TAG,
              bytes_in(status), was_cancelled(status)};
    return code;
  }

  Status queried() const {
    Status result;
    check("query", query_into(result));
    return result;
  }

  void post(client::Context /*context*/, bool /*blocking*/) override { is_held_ = true; }

  std::optional<Error> conclude() override {
    const auto of_query = error_of("query", query_into(final_status_));
    const auto of_free = error_of("free", unlocked(callbacks.free));
    return of_query ? of_query : of_free;
  }

  Status final_status_;
  bool is_let_go_ = false;
};

namespace communicating {

inline void Grequest_start(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                           MPI_Grequest_cancel_function* cancel, void* state, Handles<Request> request) {
  immediate(make<GeneralisedRequest>(query, free, cancel, state), request);
}

inline void Grequest_complete(Request& request) {
  auto* const generalised = dynamic_cast<GeneralisedRequest*>(&request);
  if (!generalised) fail(Fault::request, "the request is not from MPI_Grequest_start");
  generalised->complete();
}

}  // namespace communicating
}  // namespace tutti::rank
