#pragma once

#include "rank/calls/files.hpp"

namespace tutti::rank {

// The forms of one kind of access. `Position` is there if the call gives one.
template <File::Direction direction, File::Place place, class... Position>
struct AccessCalls {
  static void alone(File& file, Position... position, const void* address, Count count, Datatype* type,
                    Pointer<MPI_Status> status) {
    blocking(file.access({direction, place, false}, {address, count, type}, position...), status);
  }

  // Also the non-blocking collective form, which must not wait for the other ranks.
  static void start(File& file, Position... position, const void* address, Count count, Datatype* type,
                    Handles<Request> request) {
    request.clear();
    immediate(file.access({direction, place, false}, {address, count, type}, position...), request);
  }

  static void together(File& file, Position... position, const void* address, Count count, Datatype* type,
                       Pointer<MPI_Status> status) {
    blocking(collective(file, {address, count, type}, position...), status);
  }

  static void begin(File& file, Position... position, const void* address, Count count, Datatype* type) {
    file.split_collective = collective(file, {address, count, type}, position...);
    file.split_collective->start();
  }

 private:
  static Ref<Request> collective(File& file, const Buffer& buffer, Position... position) {
    require_no_split_collective(file);
    const bool synchronises = place != File::Place::shared_pointer_in_rank_order;  // which does so anyway
    return file.access({direction, place, synchronises}, buffer, position...);
  }
};

inline void end_split_collective(File& file, const void* /*address*/, Pointer<MPI_Status> status) {
  if (!file.split_collective) fail(Fault::input_output, "no split collective on the file has begun");
  complete(*std::exchange(file.split_collective, nullptr), status);
}

namespace communicating {

using ReadAt = AccessCalls<File::Direction::read, File::Place::given, Count>;
using Read = AccessCalls<File::Direction::read, File::Place::own_pointer>;
using ReadShared = AccessCalls<File::Direction::read, File::Place::shared_pointer>;
using ReadOrdered = AccessCalls<File::Direction::read, File::Place::shared_pointer_in_rank_order>;
using WriteAt = AccessCalls<File::Direction::write, File::Place::given, Count>;
using Write = AccessCalls<File::Direction::write, File::Place::own_pointer>;
using WriteShared = AccessCalls<File::Direction::write, File::Place::shared_pointer>;
using WriteOrdered = AccessCalls<File::Direction::write, File::Place::shared_pointer_in_rank_order>;

inline constexpr auto& File_read_at = ReadAt::alone;
inline constexpr auto& File_read_at_all = ReadAt::together;
inline constexpr auto& File_iread_at = ReadAt::start;
inline constexpr auto& File_iread_at_all = ReadAt::start;
inline constexpr auto& File_read_at_all_begin = ReadAt::begin;
inline constexpr auto& File_read_at_all_end = end_split_collective;
inline constexpr auto& File_read = Read::alone;
inline constexpr auto& File_read_all = Read::together;
inline constexpr auto& File_iread = Read::start;
inline constexpr auto& File_iread_all = Read::start;
inline constexpr auto& File_read_all_begin = Read::begin;
inline constexpr auto& File_read_all_end = end_split_collective;
inline constexpr auto& File_read_shared = ReadShared::alone;
inline constexpr auto& File_iread_shared = ReadShared::start;
inline constexpr auto& File_read_ordered = ReadOrdered::together;
inline constexpr auto& File_read_ordered_begin = ReadOrdered::begin;
inline constexpr auto& File_read_ordered_end = end_split_collective;

inline constexpr auto& File_write_at = WriteAt::alone;
inline constexpr auto& File_write_at_all = WriteAt::together;
inline constexpr auto& File_iwrite_at = WriteAt::start;
inline constexpr auto& File_iwrite_at_all = WriteAt::start;
inline constexpr auto& File_write_at_all_begin = WriteAt::begin;
inline constexpr auto& File_write_at_all_end = end_split_collective;
inline constexpr auto& File_write = Write::alone;
inline constexpr auto& File_write_all = Write::together;
inline constexpr auto& File_iwrite = Write::start;
inline constexpr auto& File_iwrite_all = Write::start;
inline constexpr auto& File_write_all_begin = Write::begin;
inline constexpr auto& File_write_all_end = end_split_collective;
inline constexpr auto& File_write_shared = WriteShared::alone;
inline constexpr auto& File_iwrite_shared = WriteShared::start;
inline constexpr auto& File_write_ordered = WriteOrdered::together;
inline constexpr auto& File_write_ordered_begin = WriteOrdered::begin;
inline constexpr auto& File_write_ordered_end = end_split_collective;

}  // namespace communicating
}  // namespace tutti::rank
