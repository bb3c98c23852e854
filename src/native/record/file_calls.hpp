#pragma once

#include "native/record/recorded_process.hpp"

// The handlers of MPI-IO. They keep the sizes of accesses, which a replay times on its platform's storage.
namespace tutti::native {

using StorageAction = protocol::StorageFields::Action;

// What an access waits for before it starts: nothing, the file's other ranks, or its turn at the shared pointer.
enum class Manner : std::uint8_t { alone, together, in_turn };

inline Handles::Operation storage_access(protocol::Context file, StorageAction action, Bytes bytes = 0) {
  return {{.verb = record::Verb::storage, .context = file, .bytes = bytes, .storage_action = action}};
}

// Records that wait, and describes the access.
inline Handles::Operation file_access(MPI_File file, Manner manner, StorageAction action, Bytes bytes = 0) {
  const Handles::Communicator& communicator = object_of(process->files, file).communicator;
  if (manner == Manner::together) handles().synchronise(communicator);
  if (manner == Manner::in_turn) handles().run_blocking(storage_access(communicator.context, StorageAction::take_turn));
  if (bytes == 0 && action != StorageAction::metadata) return {};
  return storage_access(communicator.context, action, bytes);
}

// For counts N of either width. `At` is the offset, if the call has one.
template <typename N, StorageAction action, Manner manner, typename... At>
struct FileAccess {
  template <typename... Last>
  using Access = Next<MPI_File, At..., void*, N, MPI_Datatype, Last...>;

  static int blocking(Access<MPI_Status*> next, MPI_File file, At... offset, void* data, N count, MPI_Datatype type,
                      MPI_Status* status) {
    return after(next(file, offset..., data, count, type, status = or_own(status)), [&] {
      MPI_Count moved = bytes_of(count, type);
      // A read stops at the end of the file.
      if (action == StorageAction::read && moved > 0) PMPI_Get_elements_x(status, MPI_BYTE, &moved);
      handles().run_blocking(file_access(file, manner, action, std::clamp<Bytes>(moved, 0, bytes_of(count, type))));
    });
  }

  static int start(Access<MPI_Request*> next, MPI_File file, At... offset, void* data, N count, MPI_Datatype type,
                   MPI_Request* request) {
    return after(next(file, offset..., data, count, type, request),
                 [&] { handles().keep(file_access(file, manner, action, bytes_of(count, type)), *request); });
  }

  static int begin_split(Access<> next, MPI_File file, At... offset, void* data, N count, MPI_Datatype type) {
    return after(next(file, offset..., data, count, type), [&] {
      handles().start(object_of(process->files, file).split_access =
                          file_access(file, manner, action, bytes_of(count, type)));
    });
  }
};

inline int end_split(Next<MPI_File, void*, MPI_Status*> next, MPI_File file, void* data, MPI_Status* status) {
  return after(next(file, data, status), [&] {
    handles().collect(object_of(process->files, file).split_access, {});
    handles().end_wait();
  });
}

template <Manner manner, typename... Parameters>
int use_metadata(Next<MPI_File, Parameters...> next, MPI_File file, Parameters... arguments) {
  return after(next(file, arguments...),
               [&] { handles().run_blocking(file_access(file, manner, StorageAction::metadata)); });
}

template <typename... Parameters>
int agree_on_file(Next<MPI_File, Parameters...> next, MPI_File file, Parameters... arguments) {
  return after(next(file, arguments...), [&] { handles().synchronise(object_of(process->files, file).communicator); });
}

inline int open_file(Next<MPI_Comm, const char*, int, MPI_Info, MPI_File*> next, MPI_Comm comm, const char* name,
                     int mode, MPI_Info info, MPI_File* file) {
  return after(next(comm, name, mode, info, file), [&] {
    const Handles::Communicator& communicator = (process->files[*file] = {handles().duplicate(comm)}).communicator;
    // The first rank creates it before the others open it.
    if ((mode & MPI_MODE_CREATE) != 0 && communicator.rank == 0)
      handles().run_blocking(file_access(*file, Manner::alone, StorageAction::metadata));
    handles().run_blocking(file_access(*file, Manner::together, StorageAction::metadata));
  });
}

inline int close_file(Next<MPI_File*> next, MPI_File* file) {
  MPI_File closed = *file;
  return after(next(file), [&] {
    handles().run_blocking(file_access(closed, Manner::together, StorageAction::metadata));
    handles().release(process->files.extract(closed).mapped().communicator.context);
  });
}

inline int delete_file(Next<const char*, MPI_Info> next, const char* name, MPI_Info info) {
  return after(next(name, info),
               [] { handles().run_blocking(storage_access(protocol::Context::world, StorageAction::metadata)); });
}

}  // namespace tutti::native
