// The part of File that reads and writes.
#include "rank/objects/file.hpp"

namespace tutti::rank {
namespace {

// The time of an access whose data has been moved.
class StorageRequest final : public Request, client::Transfer {
 public:
  StorageRequest(Communicator& communicator, File::Direction direction, Bytes stored, Bytes in_memory)
      : fields_{direction == File::Direction::read ? Action::read : Action::write, stored}, in_memory_(in_memory) {
    open(communicator, false);
  }
  ~StorageRequest() override { close(); }

  void cancel() override {}  // it is too late
  Status status() const override { return {.bytes = in_memory_}; }

 private:
  using Action = protocol::StorageFields::Action;

  void post(client::Context context, bool /*blocking*/) override {
    if (fields_.amount == 0) return;
    transfers_.push_back(this);
    client::post_storage(*this, context, fields_);
  }

  protocol::StorageFields fields_;
  Bytes in_memory_;
};

Count whole_elements_in(const Datatype& type, Bytes bytes) {
  while (!type.basic_elements_in(bytes)) --bytes;
  return *type.basic_elements_in(bytes);
}

}  // namespace

Bytes File::read_stored(Count position, std::span<std::byte> into) const {
  Bytes done = 0;
  view_.for_each_run(position, std::ssize(into), [&](Bytes offset, Bytes length) {
    const Bytes found = disk_.read(offset, into.subspan(to_size(done), to_size(length)));
    done += found;
    return found == length;
  });
  return done;
}

Bytes File::write_stored(Count position, std::span<const std::byte> from) {
  Bytes done = 0;
  try {
    view_.for_each_run(position, std::ssize(from), [&](Bytes offset, Bytes length) {
      disk_.write(offset, from.subspan(to_size(done), to_size(length)));
      done += length;
      return true;
    });
  } catch (const Error& error) {
    // Errors on files are returned by default, and few programs look at those of a write.
    if (!error_handler->fatal) client::warn(fmt::format("{} failed: {}", client::current_call(), error.message));
    throw;
  }
  return done;
}

Bytes File::move_natively(Direction direction, const Buffer& buffer, Count position) {
  Region region;
  region.append(buffer);
  client::pay_for_packing(region.runs(), region.bytes());
  if (direction == Direction::write) return write_stored(position, region.packed());
  const Bytes found = read_stored(position, region.landing());
  region.deliver(found);
  return found;
}

Ref<Request> File::access(Access how, const Buffer& buffer, Count position) {
  const bool writes = how.direction == Direction::write;
  if (writes) require_writable();
  if (!writes && !mode_.reads) fail(Fault::access, "'{}' was opened with MPI_MODE_WRONLY", disk_.path());
  if (how.place == Place::given || how.place == Place::own_pointer) require_random_access();
  non_negative(position, "offset", Fault::argument);
  const Representation& representation = view_.representation();
  const Ref<Datatype> stored_type = buffer.bytes == 0 ? nullptr : representation.in_file(*buffer.type);
  const Bytes stored = stored_type ? checked_product(buffer.count, stored_type->size()) : 0;
  const Count positions = view_.positions_in(stored);
  const Representation::Conversion& convert = writes ? representation.write : representation.read;
  if (!convert && stored != buffer.bytes)
    fail(Fault::conversion, "\"{}\" changes the size of the data, but has no conversion", representation.name);

  if (how.synchronises) synchronise();
  if (how.place == Place::own_pointer) position = std::exchange(position_, checked_sum(position_, positions));
  if (how.place == Place::shared_pointer) position = advance_shared(positions);
  if (how.place == Place::shared_pointer_in_rank_order) position = advance_shared_in_rank_order(positions);
  const auto timed = [&](Bytes on_disk, Bytes in_memory) {
    return make<StorageRequest>(*communicator_, how.direction, on_disk, in_memory);
  };
  if (stored == 0) return timed(0, 0);

  // Ranks run ahead of the simulated time. Real accesses must come in its order, and atomic ones must not overlap.
  if (is_atomic_) {
    advance_shared(0);
  } else {
    client::catch_up();
  }
  if (!convert) {
    const Bytes moved = move_natively(how.direction, buffer, position);
    return timed(moved, moved);
  }
  Scratch scratch;
  const std::span<std::byte> staging = scratch.take(stored);
  if (writes) convert(buffer, whole_elements_in(*stored_type, stored), staging);
  const Bytes moved = writes ? write_stored(position, staging) : read_stored(position, staging);
  const Count elements = whole_elements_in(*stored_type, moved);
  if (!writes && elements > 0) convert(buffer, elements, staging);
  client::pay_for_packing(elements, moved);
  return timed(moved, buffer.type->bytes_of_basic_elements(elements));
}

}  // namespace tutti::rank
