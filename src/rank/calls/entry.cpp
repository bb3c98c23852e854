#include "rank/calls/entry.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>

#include "rank/calls/refusal.hpp"

namespace tutti::rank {
namespace {

constinit int latest_class = MPI_SUCCESS;
constinit std::array<char, MPI_MAX_ERROR_STRING> latest_message{};

// An error that belongs to no communicator goes to MPI_COMM_SELF's handler since MPI 4.0, and before to the world's.
Communicator* default_communicator() {
  if (init_state() != InitState::running) return nullptr;
  const Communicator* self = Communicator::self_if_used();
  return find<Communicator>(self && self->error_handler ? MPI_COMM_SELF : MPI_COMM_WORLD);
}

bool is_fatal_on(const ErrorContext* context) {
  return !context || !context->error_handler || context->error_handler->fatal;
}

Error current_error(Subject subject) {
  try {
    // Of several faults, MPICH reports that of the subject.
    if (subject.kind && init_state() == InitState::running && !find_object(subject.handle, *subject.kind)) {
      reject_handle(subject.handle, *subject.kind);
    }
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Fault::no_memory, "out of memory"};
  } catch (const std::length_error&) {
    return {Fault::no_memory, "out of memory"};
  }
}

}  // namespace

int class_of(Fault fault) {
  static constexpr auto classes = std::to_array<std::pair<Fault, int>>({
      {Fault::argument, MPI_ERR_ARG},
      {Fault::buffer, MPI_ERR_BUFFER},
      {Fault::communicator, MPI_ERR_COMM},
      {Fault::count, MPI_ERR_COUNT},
      {Fault::dimensions, MPI_ERR_DIMS},
      {Fault::group, MPI_ERR_GROUP},
      {Fault::in_status, MPI_ERR_IN_STATUS},
      {Fault::info, MPI_ERR_INFO},
      {Fault::info_key, MPI_ERR_INFO_KEY},
      {Fault::info_no_key, MPI_ERR_INFO_NOKEY},
      {Fault::info_value, MPI_ERR_INFO_VALUE},
      {Fault::keyval, MPI_ERR_KEYVAL},
      {Fault::no_memory, MPI_ERR_NO_MEM},
      {Fault::operation, MPI_ERR_OP},
      {Fault::other, MPI_ERR_OTHER},
      {Fault::rank, MPI_ERR_RANK},
      {Fault::request, MPI_ERR_REQUEST},
      {Fault::root, MPI_ERR_ROOT},
      {Fault::tag, MPI_ERR_TAG},
      {Fault::topology, MPI_ERR_TOPOLOGY},
      {Fault::truncation, MPI_ERR_TRUNCATE},
      {Fault::type, MPI_ERR_TYPE},
      {Fault::unsupported, MPI_ERR_UNSUPPORTED_OPERATION},
  });
  return std::ranges::find(classes, fault, &std::pair<Fault, int>::first)->second;
}

std::string_view latest_cause(int error_class) { return error_class == latest_class ? latest_message.data() : ""; }

void end_run(int status, const std::string& message) {
  if (init_state() == InitState::running) {
    const ClientUse use("MPI_Abort");
    client::abort(status, message);
  }
  std::fprintf(stderr, "tutti: %s\n", message.c_str());
  std::fflush(nullptr);
  std::_Exit(status);
}

void reject_phase() {
  if (init_state() == InitState::not_started) fail(Fault::other, "called before MPI_Init");
  fail(Fault::other, "called after MPI_Finalize, or in a child of a rank");
}

bool errors_are_fatal_by_default() { return is_fatal_on(default_communicator()); }

void call_error_handler(ErrorContext* context, int code, const std::string& message) {
  if (is_fatal_on(context)) end_run(EXIT_FAILURE, message);
  const Ref<ErrorHandler> handler = context->error_handler;
  if (handler->function) handler->function(*context, code);
}

int raise_error(const char* call, ErrorContext* context, const Error& error) {
  const int code = latest_class = error.code.value_or(class_of(error.fault));
  std::snprintf(latest_message.data(), latest_message.size(), "%s: %s", call, error.message.c_str());
  call_error_handler(context ? context : default_communicator(), code, latest_message.data());
  return code;
}

int raise_current_error(const char* call, Subject subject) {
  const Error error = current_error(subject);
  if (subject.kind && subject.handle == subject.kind->null) end_run_if_refusal_was_ignored(call);
  ErrorContext* context = error.communicator.get();
  if (!context && subject.kind) context = static_cast<ErrorContext*>(find_object(subject.handle, *subject.kind));
  return raise_error(call, context, error);
}

void blocking(const Ref<Request>& request, Pointer<MPI_Status> status) {
  request->start_and_wait();
  const auto error = request->finish();
  write_status(status, request->status());
  if (error) throw Error(*error);
}

void immediate(const Ref<Request>& request, Handles<Request> handle) {
  handle.set(request);
  request->start();
}

void persistent(const Ref<Request>& request, Handles<Request> handle) {
  handle.set(request);
  request->make_persistent();
}

}  // namespace tutti::rank
