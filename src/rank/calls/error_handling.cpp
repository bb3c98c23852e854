#include "rank/calls/error_handling.hpp"

namespace tutti::rank {

std::string_view error_text(int code) {
  if (const AddedCode* added = added_code(code)) return added->text;
  // clang-format off
  switch (code) {
    case MPI_SUCCESS: return "No error";
    case MPI_ERR_ACCESS: return "Permission denied";
    case MPI_ERR_AMODE: return "Invalid access mode";
    case MPI_ERR_BAD_FILE: return "Invalid file name";
    case MPI_ERR_CONVERSION: return "A data conversion failed";
    case MPI_ERR_DUP_DATAREP: return "The data representation exists already";
    case MPI_ERR_FILE: return "Invalid file";
    case MPI_ERR_FILE_EXISTS: return "The file exists";
    case MPI_ERR_FILE_IN_USE: return "The file is in use";
    case MPI_ERR_IO: return "Input or output error";
    case MPI_ERR_NO_SPACE: return "No space left";
    case MPI_ERR_NO_SUCH_FILE: return "No such file";
    case MPI_ERR_NOT_SAME: return "The ranks' arguments differ";
    case MPI_ERR_QUOTA: return "Quota exceeded";
    case MPI_ERR_READ_ONLY: return "The file is read-only";
    case MPI_ERR_UNSUPPORTED_DATAREP: return "Unsupported data representation";
    case MPI_ERR_ARG: return "Invalid argument";
    case MPI_ERR_BUFFER: return "Invalid buffer";
    case MPI_ERR_COMM: return "Invalid communicator";
    case MPI_ERR_COUNT: return "Invalid count";
    case MPI_ERR_DIMS: return "Invalid dimensions";
    case MPI_ERR_GROUP: return "Invalid group";
    case MPI_ERR_IN_STATUS: return "The error is in a status";
    case MPI_ERR_INFO: return "Invalid info object";
    case MPI_ERR_INFO_KEY: return "Invalid info key";
    case MPI_ERR_INFO_NOKEY: return "No such info key";
    case MPI_ERR_INFO_VALUE: return "Invalid info value";
    case MPI_ERR_INTERN: return "Internal error";
    case MPI_ERR_KEYVAL: return "Invalid attribute key";
    case MPI_ERR_NO_MEM: return "Out of memory";
    case MPI_ERR_OP: return "Invalid operation";
    case MPI_ERR_OTHER: return "Other error";
    case MPI_ERR_PENDING: return "The request is pending";
    case MPI_ERR_RANK: return "Invalid rank";
    case MPI_ERR_REQUEST: return "Invalid request";
    case MPI_ERR_ROOT: return "Invalid root";
    case MPI_ERR_SESSION: return "Invalid session";
    case MPI_ERR_TAG: return "Invalid tag";
    case MPI_ERR_TOPOLOGY: return "Invalid topology";
    case MPI_ERR_TRUNCATE: return "Message truncated";
    case MPI_ERR_TYPE: return "Invalid datatype";
    case MPI_ERR_UNKNOWN: return "Unknown error";
    case MPI_ERR_UNSUPPORTED_OPERATION: return "Unsupported operation";

    case MPI_ERR_NAME: return "No such service";
    case MPI_ERR_PORT: return "Invalid port";
    case MPI_ERR_SERVICE: return "Invalid service name";
    case MPI_ERR_SPAWN: return "The processes could not be spawned";

    case MPI_ERR_ASSERT: return "Invalid assertion";
    case MPI_ERR_DISP: return "Invalid displacement";
    case MPI_ERR_RMA_SYNC: return "Wrong synchronisation of one-sided calls";
    case MPI_ERR_LOCKTYPE: return "Invalid lock type";
    case MPI_ERR_WIN: return "Invalid window";
    case MPI_ERR_RMA_FLAVOR: return "Wrong flavor of window";
    case MPI_ERR_RMA_RANGE: return "The target memory is not part of the window";
    case MPI_ERR_SIZE: return "Invalid size";
    default: break;
  }
  // clang-format on
  if (code < 0 || code > MPI_ERR_LASTCODE) fail(Fault::argument, "{} is not an error code", code);
  return "An error of a class that Tutti never raises";
}

}  // namespace tutti::rank
