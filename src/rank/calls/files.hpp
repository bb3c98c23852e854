#pragma once

#include "rank/calls/communicators.hpp"
#include "rank/calls/data_representations.hpp"
#include "rank/calls/error_handling.hpp"

namespace tutti::rank {

inline File::Mode file_mode(int bits) {
  const auto has = [bits](int flag) { return (bits & flag) != 0; };
  const int access = bits & (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR);
  return {.bits = bits,
          .reads = access == MPI_MODE_RDONLY || access == MPI_MODE_RDWR,
          .writes = access == MPI_MODE_WRONLY || access == MPI_MODE_RDWR,
          .creates = has(MPI_MODE_CREATE),
          .is_exclusive = has(MPI_MODE_EXCL),
          .deletes_on_close = has(MPI_MODE_DELETE_ON_CLOSE),
          .appends = has(MPI_MODE_APPEND),
          .is_sequential = has(MPI_MODE_SEQUENTIAL)};
}

inline File::Origin seek_origin(int whence) {
  if (whence == MPI_SEEK_SET) return File::Origin::start;
  if (whence == MPI_SEEK_CUR) return File::Origin::current;
  if (whence != MPI_SEEK_END) fail(Fault::argument, "{} is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
  return File::Origin::end;
}

inline ErrorContext& file_or_null(In<File> file) {
  return file.handle == MPI_FILE_NULL ? null_file() : resolve<File>(file.handle);
}

inline void require_no_split_collective(const File& file) {
  if (file.split_collective) fail(Fault::input_output, "a split collective on the file has begun and not ended");
}

namespace local {

inline constexpr auto& File_create_errhandler = ErrorHandlerCalls<File>::create;
inline void File_set_errhandler(In<File> file, ErrorHandler& handler) {
  ErrorHandlerCalls<File>::set_on(file_or_null(file), handler);
}
inline void File_get_errhandler(In<File> file, Handles<ErrorHandler> handler) {
  handler.set(file_or_null(file).error_handler);
}
inline void File_call_errhandler(In<File> file, int code) {
  ErrorHandlerCalls<File>::call_on(file_or_null(file), code);
}

inline void File_get_group(const File& file, Handles<Group> group) { group.set(&file.group()); }
inline void File_get_amode(const File& file, int& mode) { mode = file.mode().bits; }
inline void File_get_atomicity(const File& file, int& flag) { flag = file.is_atomic(); }
inline void File_set_info(File& file, const Info* hints) { file.add_hints(hints); }
inline void File_get_info(const File& file, Handles<Info> hints) { hints.set(file.hints()); }
inline void File_get_position(const File& file, CountOut position) { position.set(file.position()); }

inline void File_get_byte_offset(const File& file, Count position, CountOut offset) {
  offset.set(file.view().offset_of(non_negative(position, "offset", Fault::argument)));
}

inline void File_get_type_extent(const File& file, Datatype& type, CountOut extent) {
  extent.set(file.view().representation().in_file(type)->extent());
}

inline void File_get_view(const File& file, CountOut displacement, Handles<Datatype> elementary_type,
                          Handles<Datatype> file_type, Pointer<char> representation) {
  const FileView& view = file.view();
  displacement.set(view.displacement());
  write_text(view.representation().name, representation, MPI_MAX_DATAREP_STRING);
  elementary_type.set(&view.elementary_type());
  file_type.set(&view.file_type());
}

}  // namespace local

namespace communicating {

inline void File_open(Communicator& communicator, std::string_view name, int mode, const Info* hints,
                      Handles<File> result) {
  result.clear();
  const auto file = make<File>(intra(communicator), name, file_mode(mode), resolve<Datatype>(MPI_BYTE), hints);
  file->error_handler = null_file().error_handler;
  result.set(file);
}

inline void File_close(Handles<File> handle) {
  File& file = handle[0];
  raising_on(file, [&] {
    require_no_split_collective(file);
    file.close();
  });
  handle.free();
}

inline void File_delete(std::string_view name, const Info* /*hints*/) { File::remove(name); }
inline void File_set_size(File& file, Bytes size) { file.resize(size); }
inline void File_preallocate(File& file, Bytes size) { file.allocate(size); }
inline void File_get_size(File& file, CountOut size) { size.set(file.size()); }
inline void File_set_atomicity(File& file, int flag) { file.set_atomic(flag != 0); }

inline void File_sync(File& file) {
  require_no_split_collective(file);
  file.flush();
}

inline void File_set_view(File& file, Bytes displacement, Datatype& elementary_type, Datatype& file_type,
                          std::string_view representation, const Info* hints) {
  require_no_split_collective(file);
  if ((displacement == MPI_DISPLACEMENT_CURRENT) != file.mode().is_sequential)
    fail(Fault::argument, "MPI_DISPLACEMENT_CURRENT is the displacement for sequential files, and for no others");
  if (file.mode().is_sequential) displacement = file.common_offset();
  file.set_view({displacement, elementary_type, file_type, representation_named(representation)});
  file.add_hints(hints);
}

inline void File_seek(File& file, Count distance, int whence) { file.seek(distance, seek_origin(whence)); }
inline void File_seek_shared(File& file, Count distance, int whence) {
  file.seek_shared(distance, seek_origin(whence));
}
inline void File_get_position_shared(File& file, CountOut position) { position.set(file.shared_position()); }

}  // namespace communicating
}  // namespace tutti::rank
