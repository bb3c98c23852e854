#include "world/payloads/deferred_reduction.hpp"

#include <algorithm>

namespace tutti::world {
namespace {

constexpr Bytes block_bytes = 16 * KiB;
constexpr int deepest_deferral = 24;

struct alignas(64) OperandRooms {
  std::array<std::byte, block_bytes> left;
  std::array<std::byte, block_bytes> right;
};

// A deferred reduction is deeper than its operands, so those that are being evaluated never share.
OperandRooms& rooms_at(int depth) {
  thread_local const auto rooms = std::make_unique_for_overwrite<std::array<OperandRooms, deepest_deferral + 1>>();
  return (*rooms)[to_size(depth - 1)];
}

}  // namespace

DeferredReduction::DeferredReduction(Kernel kernel, Bytes element_bytes, Piece left, Piece right)
    : kernel_(kernel),
      element_bytes_(element_bytes),
      left_(std::move(left)),
      right_(std::move(right)),
      depth_(1 + std::max(depth_of(left_), depth_of(right_))) {}

int DeferredReduction::depth_of(const Piece& piece) {
  return piece.is_in_memory() ? 0 : piece.chunk_->deferred->depth_;
}

void DeferredReduction::drop_operands() {
  if (left_.chunk_ && left_.chunk_->latest_use == this) left_.chunk_->latest_use = nullptr;
  left_ = right_ = {};
  depth_ = 0;
}

Piece DeferredReduction::reduce(PayloadArena& arena, Kernel kernel, Bytes element_bytes, const Piece& left,
                                const Piece& right) {
  if (left.size() < block_bytes || std::max(depth_of(left), depth_of(right)) == deepest_deferral) {
    Piece result = arena.allocate(left.size());
    DeferredReduction(kernel, element_bytes, left, right).evaluate(0, result.size(), result.data());
    return result;
  }
  // In recursive doubling both partners ask for the same.
  const DeferredReduction*& known = left.chunk_->latest_use;
  if (known && known->kernel_ == kernel && known->left_ == left && known->right_ == right)
    return {known->owner_, left.size()};

  Piece::Chunk* chunk = arena.chunk_without_memory();
  chunk->deferred = std::make_unique<DeferredReduction>(kernel, element_bytes, left, right);
  chunk->deferred->owner_ = chunk;
  known = chunk->deferred.get();
  return {chunk, left.size()};
}

void DeferredReduction::evaluate(Bytes start, Bytes length, std::byte* into) const {
  auto& [left_room, right_room] = rooms_at(depth_);
  const Bytes step = block_bytes / element_bytes_ * element_bytes_;
  for (Bytes done = 0; done < length; done += step) {
    const Bytes bytes = std::min(step, length - done);
    const std::byte* left = bytes_of(left_.part(start + done, bytes), left_room.data());
    const std::byte* right = bytes_of(right_.part(start + done, bytes), right_room.data());
    kernel_(left, right, into + done, bytes / element_bytes_);
  }
}

Piece DeferredReduction::in_memory(const Piece& piece) {
  if (piece.is_in_memory()) return piece;
  DeferredReduction& deferred = *piece.chunk_->deferred;
  if (deferred.depth_ > 0) {
    deferred.kept_ = piece.chunk_->arena->allocate(deferred.left_.size());
    deferred.evaluate(0, deferred.kept_.size(), deferred.kept_.data());
    deferred.drop_operands();
  }
  return deferred.kept_.part(piece.start_, piece.size());
}

const std::byte* DeferredReduction::bytes_of(const Piece& piece, std::byte* room) {
  if (piece.is_in_memory()) return piece.data();
  // What is read a second time is kept, so nothing is evaluated more than twice.
  DeferredReduction& deferred = *piece.chunk_->deferred;
  deferred.bytes_read_ += piece.size();
  if (deferred.bytes_read_ > deferred.left_.size()) return in_memory(piece).data();
  deferred.evaluate(piece.start_, piece.size(), room);
  return room;
}

}  // namespace tutti::world
