#pragma once

#include "rank/objects/disk_file.hpp"
#include "rank/objects/file_view.hpp"
#include "rank/objects/request.hpp"

namespace tutti::rank {

// A file that the ranks of a communicator have opened. Each reads and writes the real file itself, at the simulated
// time at which its call starts, and then waits for the engine's storage to have moved as many bytes.
class File final : public ErrorContext {
 public:
  struct Mode {
    int bits;  // as the program gave them
    bool reads, writes, creates, is_exclusive, deletes_on_close, appends, is_sequential;
  };
  enum class Origin : std::uint8_t { start, current, end };
  enum class Direction : std::uint8_t { read, write };
  // Where an access goes: to a position that is given, or to that of a pointer, which it advances.
  enum class Place : std::uint8_t { given, own_pointer, shared_pointer, shared_pointer_in_rank_order };
  struct Access {
    Direction direction;
    Place place;
    bool synchronises;  // first waits for the other ranks, as collective buffering does
  };

  static void remove(std::string_view name);

  // These are collective.
  File(Communicator& communicator, std::string_view name, Mode mode, Datatype& byte, const Info* hints);
  void close();
  void resize(Bytes size);
  void allocate(Bytes size);
  void set_atomic(bool is_atomic);
  void set_view(FileView view);
  void seek_shared(Count distance, Origin origin);
  // The offset of the shared pointer, once all ranks have got here.
  Bytes common_offset();

  Group& group() const { return communicator_->group(); }
  const Mode& mode() const { return mode_; }
  bool is_atomic() const { return is_atomic_; }
  const FileView& view() const { return view_; }
  // Keeps those that the standard reserves for files.
  void add_hints(const Info* hints);
  Ref<Info> hints() const;

  Bytes size();
  void flush();
  Count position() const;
  Count shared_position();
  void seek(Count distance, Origin origin);

  // Moves the data, and gives a request, not yet started, that takes the time of it.
  Ref<Request> access(Access how, const Buffer& buffer, Count position = 0);

  Ref<Request> split_collective;  // that has begun and not ended

 private:
  void open();
  void require_writable() const;
  void require_random_access() const;
  void require_same(Count value, const char* what);
  void synchronise();
  void on_first_rank(const char* action, const std::function<int()>& system_call);
  void await_storage();

  Count sought(Count distance, Origin origin, Count current);
  Count advance_shared(Count positions);
  Count advance_shared_in_rank_order(Count positions);
  void set_shared(Count position);

  Bytes read_stored(Count position, std::span<std::byte> into) const;
  Bytes write_stored(Count position, std::span<const std::byte> from);
  Bytes move_natively(Direction direction, const Buffer& buffer, Count position);

  Ref<Communicator> communicator_;  // a duplicate, whose context also names the file to the engine
  DiskFile disk_;
  Mode mode_;
  FileView view_;
  Info hints_;
  bool is_atomic_ = false;
  Count position_ = 0;
  // The shared pointer is set only collectively, which begins an epoch. The engine counts how far it has moved since.
  std::uint64_t epoch_ = 0;
  Count epoch_start_ = 0;
};

}  // namespace tutti::rank
