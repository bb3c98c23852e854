#include "rank/objects/datatype.hpp"

#include <algorithm>
#include <cstring>

namespace tutti::rank {
namespace {

// Strided types mostly move one number at a time, which is too little for a call to memcpy.
inline void copy_run(std::byte* into, const std::byte* from, Bytes bytes) {
  if (bytes == 8) {
    std::memcpy(into, from, 8);
  } else if (bytes == 4) {
    std::memcpy(into, from, 4);
  } else {
    std::memcpy(into, from, to_size(bytes));
  }
}

}  // namespace

Datatype::Datatype(Bytes size, Bytes alignment, std::optional<Scalar> scalar, TypeSequence sequence)
    : scalar(scalar),
      size_(size),
      basic_elements_(size > 0),
      upper_{size},
      true_upper_(size),
      alignment_(alignment),
      runs_(size > 0),
      last_end_(size),
      sequence_(sequence) {}

Datatype::Datatype(std::vector<Piece> pieces) {
  std::optional<Bound> lower, upper;
  const auto widen = [](std::optional<Bound>& bound, Bound other, auto further) {
    if (!bound || (other.marked == bound->marked ? further(other.at, bound->at) : other.marked)) bound = other;
  };
  for (Piece& piece : pieces) {
    non_negative(piece.blocks, "count");
    non_negative(piece.length, "block length", Fault::argument);
    const Datatype& type = *piece.type;
    if (piece.blocks == 0 || piece.length == 0) continue;
    if (type.size_ == 0 && !type.lower_.marked && !type.upper_.marked) continue;

    // Where the lowest and the highest element start; strides and extents may be negative.
    const Bytes across = checked_product(piece.blocks - 1, piece.stride);
    const Bytes along = checked_product(piece.length - 1, type.extent());
    const Bytes lowest = checked_sum(piece.offset, checked_sum(std::min<Bytes>(across, 0), std::min<Bytes>(along, 0)));
    const Bytes highest = checked_sum(piece.offset, checked_sum(std::max<Bytes>(across, 0), std::max<Bytes>(along, 0)));
    // As in MPICH, MPI_LB leaves the upper bound alone, and MPI_UB the lower.
    if (type.size_ > 0 || type.lower_.marked)
      widen(lower, {checked_sum(lowest, type.lower_.at), type.lower_.marked, type.size_ == 0}, std::less());
    if (type.size_ > 0 || type.upper_.marked)
      widen(upper, {checked_sum(highest, type.upper_.at), type.upper_.marked, type.size_ == 0}, std::greater());
    if (type.size_ == 0) continue;
    add_data(piece, checked_sum(lowest, type.true_lower_), checked_sum(highest, type.true_upper_));
    pieces_.push_back(std::move(piece));
  }
  lower_ = lower.value_or(Bound{});
  upper_ = upper.value_or(Bound{});
}

void Datatype::add_data(const Piece& piece, Bytes lowest, Bytes highest) {
  const Datatype& type = *piece.type;
  const bool first = pieces_.empty();
  const Bytes block_bytes = checked_product(piece.length, type.size_);
  contiguous_ = contiguous_ && type.dense(piece.length) && (piece.blocks == 1 || piece.stride == block_bytes) &&
                (first || lowest == true_upper_);
  true_lower_ = first ? lowest : std::min(true_lower_, lowest);
  true_upper_ = first ? highest : std::max(true_upper_, highest);
  size_ = checked_sum(size_, checked_product(piece.blocks, block_bytes));
  basic_elements_ += piece.blocks * piece.length * type.basic_elements_;
  alignment_ = std::max(alignment_, type.alignment_);
  sequence_ += type.sequence_.repeated(piece.blocks * piece.length);

  const Bytes start = piece.offset + type.first_byte_;
  const Bytes block_end = piece.offset + (piece.length - 1) * type.extent() + type.last_end_;
  runs_ += piece.blocks * type.runs(piece.length);
  if (start + piece.stride == block_end) runs_ -= piece.blocks - 1;
  if (!first && start == last_end_) --runs_;
  if (first) first_byte_ = start;
  last_end_ = block_end + (piece.blocks - 1) * piece.stride;
}

Count Datatype::runs(Count count) const {
  if (count == 0 || size_ == 0) return 0;
  return count * runs_ - (elements_touch() ? count - 1 : 0);
}

const TypeSequence& Datatype::sequence(Bytes bytes) const {
  if (std::exchange(latest_bytes_, bytes) != bytes) latest_sequence_ = prefix(bytes);
  return latest_sequence_;
}

// A basic element that is cut short counts as a whole one: no sequence of this type is so long, so it matches none.
TypeSequence Datatype::prefix(Bytes bytes) const {
  if (size_ == 0) return {};
  TypeSequence sequence = sequence_.repeated(bytes / size_);
  bytes %= size_;
  if (bytes > 0 && pieces_.empty()) return sequence += sequence_;
  for (auto piece = pieces_.begin(); bytes > 0; ++piece) {
    const Bytes taken = std::min(bytes, piece->blocks * piece->length * piece->type->size_);
    sequence += piece->type->prefix(taken);
    bytes -= taken;
  }
  return sequence;
}

void Datatype::set_lower_bound(Bytes bound) { lower_ = {bound, true, true}; }
void Datatype::set_upper_bound(Bytes bound) { upper_ = {bound, true, true}; }

void Datatype::pad() {
  if (!upper_.marked && extent() > 0) upper_.at += (alignment_ - extent() % alignment_) % alignment_;
}

// Visits the runs of bytes in type-map order, until `visit` returns false.
template <class Visit>
bool Datatype::for_each_run(Address origin, Count count, Visit& visit) const {
  if (dense(count)) return visit(origin + true_lower_, count * size_);
  for (Count element = 0; element < count; ++element, origin += extent()) {
    if (contiguous_) {
      if (!visit(origin + true_lower_, size_)) return false;
      continue;
    }
    for (const Piece& piece : pieces_) {
      const Datatype& type = *piece.type;
      const bool one_run = type.dense(piece.length);
      const Bytes run_offset = type.true_lower_, run_bytes = piece.length * type.size_;
      Address at = origin + piece.offset;
      for (Count block = 0; block < piece.blocks; ++block, at += piece.stride) {
        if (!(one_run ? visit(at + run_offset, run_bytes) : type.for_each_run(at, piece.length, visit))) return false;
      }
    }
  }
  return true;
}

void Datatype::visit_runs(const std::function<void(Bytes, Bytes)>& visit) const {
  auto go_on = [&visit](Address run, Bytes bytes) { return visit(run, bytes), true; };
  if (size_ > 0) for_each_run(0, 1, go_on);
}

void Datatype::pack(Address from, Count count, std::byte* into) const {
  if (count == 0 || size_ == 0) return;
  auto copy = [&into](Address run, Bytes bytes) {
    copy_run(into, bytes_at(run), bytes);
    into += bytes;
    return true;
  };
  for_each_run(from, count, copy);
}

void Datatype::unpack(std::span<const std::byte> from, Address into) const {
  if (from.empty() || size_ == 0) return;
  auto copy = [&from](Address run, Bytes bytes) {
    bytes = std::min(bytes, std::ssize(from));
    copy_run(bytes_at(run), from.data(), bytes);
    from = from.subspan(to_size(bytes));
    return !from.empty();
  };
  for_each_run(into, (std::ssize(from) + size_ - 1) / size_, copy);
}

// Measures a prefix of the packed stream in another unit.
std::optional<Count> Datatype::convert(Count amount, Count Datatype::*from, Count Datatype::*to) const {
  if (size_ == 0) return 0;
  Count converted = checked_product(amount / this->*from, this->*to);
  amount %= this->*from;
  if (amount == 0) return converted;
  for (const Piece& piece : pieces_) {
    const Datatype& type = *piece.type;
    const Count elements = piece.blocks * piece.length;
    if (amount < elements * type.*from) {
      const auto rest = type.convert(amount, from, to);
      return rest ? std::optional(converted + *rest) : std::nullopt;
    }
    amount -= elements * type.*from;
    converted += elements * type.*to;
  }
  return std::nullopt;
}

std::optional<Count> Datatype::basic_elements_in(Bytes bytes) const {
  return convert(bytes, &Datatype::size_, &Datatype::basic_elements_);
}

Bytes Datatype::bytes_of_basic_elements(Count elements) const {
  return *convert(elements, &Datatype::basic_elements_, &Datatype::size_);
}

}  // namespace tutti::rank
