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

bool is_fatal_on(const ErrorContext* context) { return !context || context->errors_are_fatal(); }

bool is_about_files(std::string_view call) {
  return (call.starts_with("MPI_File_") && call != "MPI_File_create_errhandler") ||
         call.starts_with("MPI_Register_datarep");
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
      {Fault::access, MPI_ERR_ACCESS},
      {Fault::access_mode, MPI_ERR_AMODE},
      {Fault::bad_file, MPI_ERR_BAD_FILE},
      {Fault::conversion, MPI_ERR_CONVERSION},
      {Fault::duplicate_representation, MPI_ERR_DUP_DATAREP},
      {Fault::file, MPI_ERR_FILE},
      {Fault::file_exists, MPI_ERR_FILE_EXISTS},
      {Fault::file_in_use, MPI_ERR_FILE_IN_USE},
      {Fault::input_output, MPI_ERR_IO},
      {Fault::no_space, MPI_ERR_NO_SPACE},
      {Fault::no_such_file, MPI_ERR_NO_SUCH_FILE},
      {Fault::not_same, MPI_ERR_NOT_SAME},
      {Fault::quota, MPI_ERR_QUOTA},
      {Fault::read_only, MPI_ERR_READ_ONLY},
      {Fault::unsupported_representation, MPI_ERR_UNSUPPORTED_DATAREP},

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
      {Fault::session, MPI_ERR_SESSION},
      {Fault::tag, MPI_ERR_TAG},
      {Fault::topology, MPI_ERR_TOPOLOGY},
      {Fault::truncation, MPI_ERR_TRUNCATE},
      {Fault::type, MPI_ERR_TYPE},
      {Fault::unsupported, MPI_ERR_UNSUPPORTED_OPERATION},

      {Fault::name, MPI_ERR_NAME},
      {Fault::port, MPI_ERR_PORT},
      {Fault::service, MPI_ERR_SERVICE},
      {Fault::spawn, MPI_ERR_SPAWN},

      {Fault::assertion, MPI_ERR_ASSERT},
      {Fault::displacement, MPI_ERR_DISP},
      {Fault::epoch, MPI_ERR_RMA_SYNC},
      {Fault::lock_type, MPI_ERR_LOCKTYPE},
      {Fault::window, MPI_ERR_WIN},
      {Fault::window_flavor, MPI_ERR_RMA_FLAVOR},
      {Fault::window_range, MPI_ERR_RMA_RANGE},
      {Fault::window_size, MPI_ERR_SIZE},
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
  if (world_model_state() == InitState::not_started && init_state() != InitState::finished)
    fail(Fault::other, "called before MPI_Init");
  fail(Fault::other, "called after MPI_Finalize, or in a child of a rank");
}

ErrorContext& null_file() {
  static ErrorContext* const context = make_predefined(make<ErrorContext>());
  if (!context->error_handler) context->error_handler = find<ErrorHandler>(MPI_ERRORS_RETURN);
  return *context;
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
  const threads::LibraryLock lock;
  const Error error = current_error(subject);
  if (subject.kind && subject.handle == subject.kind->null) end_run_if_refusal_was_ignored(call);
  ErrorContext* context = error.context.get();
  if (!context && subject.kind) context = static_cast<ErrorContext*>(find_object(subject.handle, *subject.kind));
  if (is_about_files(call) && dynamic_cast<File*>(context) == nullptr && init_state() == InitState::running)
    context = &null_file();
  return raise_error(call, context, error);
}

void complete(Request& request, Pointer<MPI_Status> status) {
  request.wait();
  const auto error = request.finish();
  write_status(status, request.status());
  if (error) throw Error(*error);
}

void blocking(const Ref<Request>& request, Pointer<MPI_Status> status) {
  request->start(true);
  complete(*request, status);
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
