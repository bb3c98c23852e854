#include "rank/objects/region.hpp"

#include <algorithm>
#include <cstring>

#include "rank/fold/folded_memory.hpp"

namespace tutti::rank {

Buffer::Buffer(Address address, Count count, Datatype* type) : address(address), count(count), type(type) {
  if (non_negative(count, "count") == 0) return;
  if (!type) fail(Fault::type, "the datatype is null, freed or invalid");
  if (!type->committed) fail(Fault::type, "the datatype has not been committed: call MPI_Type_commit first");
  bytes = checked_product(count, type->size());
  if (bytes > 0 && address == 0 && type->true_lower_bound() == 0) {
    fail(Fault::buffer, "the buffer is a null pointer, but the count is {}", count);
  }
}

void check_distinct(const Buffer& sent, const Buffer& received) {
  if (sent.bytes == 0 || received.bytes == 0 || sent.start() != received.start()) return;
  fail(Fault::buffer,
       "the send and receive buffers are the same memory: use two buffers, or MPI_IN_PLACE where the call takes it");
}

std::span<std::byte> Scratch::take(Bytes bytes) {
  if (bytes > capacity_) {
    memory_ = std::make_unique_for_overwrite<std::byte[]>(to_size(bytes));
    capacity_ = bytes;
  }
  return {memory_.get(), to_size(bytes)};
}

void Scratch::trim() {
  if (capacity_ > 256 * KiB) *this = {};
}

void Region::append(const Buffer& buffer) {
  if (buffer.bytes == 0) return;
  bytes_ = checked_sum(bytes_, buffer.bytes);
  if (stretches_.empty() || stretches_.back().type != buffer.type) stretches_.push_back({buffer.type, 0});
  stretches_.back().bytes += buffer.bytes;
  if (buffer.type && !buffer.type->dense(buffer.count)) {
    parts_.push_back({buffer.address, buffer.count, buffer.type});
    return;
  }
  const Address start = buffer.start();
  if (!parts_.empty() && !parts_.back().type && parts_.back().address + parts_.back().count == start) {
    parts_.back().count += buffer.bytes;
  } else {
    parts_.push_back({start, buffer.bytes});
  }
}

void Region::clear() {
  parts_.clear();
  stretches_.clear();
  bytes_ = 0;
  is_staged_in_fold_ = false;
  staging_.trim();
}

protocol::Signature Region::signature(Bytes bytes) const {
  TypeSequence sequence;
  for (const Stretch& stretch : stretches_) {
    if (!stretch.type) return {};
    const Bytes taken = std::min(bytes, stretch.bytes);
    sequence += stretch.type->sequence(taken);
    bytes -= taken;
  }
  return sequence.signature();
}

// MPICH takes any number of bytes into a contiguous buffer.
bool Region::splits_element(Bytes bytes) const {
  for (const Part& part : parts_) {
    if (bytes < part.bytes()) return part.type && !part.type->basic_elements_in(bytes);
    bytes -= part.bytes();
  }
  return false;
}

Count Region::runs() const {
  Count runs = 0;
  for (const Part& part : parts_) runs += part.type ? part.type->runs(part.count) : 1;
  return runs;
}

bool Region::is_folded() const {
  return bytes_ > 4 * KiB && std::ranges::all_of(parts_, [](const Part& part) {
           if (!part.type) return fold::is_all_folded({bytes_at(part.address), to_size(part.count)});
           const Bytes to_last = (part.count - 1) * part.type->extent();
           const Address lowest = part.address + part.type->true_lower_bound() + std::min<Bytes>(to_last, 0);
           return fold::is_all_folded({bytes_at(lowest), to_size(part.type->true_extent() + std::abs(to_last))});
         });
}

std::span<std::byte> Region::landing() {
  fold::keep_values_finite();
  if (is_one_run()) return {bytes_at(parts_[0].address), to_size(bytes_)};
  const std::span<std::byte> folded = is_folded() ? fold::scratch(bytes_) : std::span<std::byte>();
  is_staged_in_fold_ = !folded.empty();
  return is_staged_in_fold_ ? folded : staging_.take(bytes_);
}

std::span<std::byte> Region::packed() {
  const std::span<std::byte> all = landing();
  if (is_one_run() || is_staged_in_fold_) return all;
  std::byte* into = all.data();
  for (const Part& part : parts_) {
    if (part.type) {
      part.type->pack(part.address, part.count, into);
    } else {
      std::memcpy(into, bytes_at(part.address), to_size(part.count));
    }
    into += part.bytes();
  }
  return all;
}

void Region::deliver(Bytes bytes) {
  if (is_one_run() || is_staged_in_fold_) return;
  std::span<const std::byte> rest = staging_.take(std::min(bytes, bytes_));
  for (const Part& part : parts_) {
    if (rest.empty()) break;
    const auto from = rest.first(std::min(rest.size(), to_size(part.bytes())));
    if (part.type) {
      part.type->unpack(from, part.address);
    } else {
      std::memcpy(bytes_at(part.address), from.data(), from.size());
    }
    rest = rest.subspan(from.size());
  }
}

}  // namespace tutti::rank
