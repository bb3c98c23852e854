#include "world/recipe.hpp"

#include <algorithm>

namespace tutti::world {
namespace {

constexpr Bytes block_bytes = 16 * KiB;
constexpr int deepest_recipe = 24;

struct alignas(64) OperandRooms {
  std::array<std::byte, block_bytes> left;
  std::array<std::byte, block_bytes> right;
};

// A recipe is deeper than its operands, so those that are being worked out never share.
OperandRooms& rooms_at(int depth) {
  thread_local const auto rooms = std::make_unique_for_overwrite<std::array<OperandRooms, deepest_recipe + 1>>();
  return (*rooms)[to_size(depth - 1)];
}

}  // namespace

Recipe::Recipe(Kernel kernel, Bytes element_bytes, Piece left, Piece right)
    : kernel_(kernel),
      element_bytes_(element_bytes),
      left_(std::move(left)),
      right_(std::move(right)),
      depth_(1 + std::max(depth_of(left_), depth_of(right_))) {}

int Recipe::depth_of(const Piece& piece) { return piece.is_in_memory() ? 0 : piece.chunk_->recipe->depth_; }

void Recipe::drop_operands() {
  if (left_.chunk_ && left_.chunk_->latest_use == this) left_.chunk_->latest_use = nullptr;
  left_ = right_ = {};
  depth_ = 0;
}

Piece Recipe::reduce(Heap& heap, Kernel kernel, Bytes element_bytes, const Piece& left, const Piece& right) {
  if (left.size() < block_bytes || std::max(depth_of(left), depth_of(right)) == deepest_recipe) {
    Piece result = heap.allocate(left.size());
    Recipe(kernel, element_bytes, left, right).work_out(0, result.size(), result.data());
    return result;
  }
  // In recursive doubling both partners ask for the same.
  const Recipe*& known = left.chunk_->latest_use;
  if (known && known->kernel_ == kernel && known->left_ == left && known->right_ == right)
    return {known->owner_, left.size()};

  Piece::Chunk* chunk = heap.chunk_without_memory();
  chunk->recipe = std::make_unique<Recipe>(kernel, element_bytes, left, right);
  chunk->recipe->owner_ = chunk;
  known = chunk->recipe.get();
  return {chunk, left.size()};
}

void Recipe::work_out(Bytes start, Bytes length, std::byte* into) const {
  auto& [left_room, right_room] = rooms_at(depth_);
  const Bytes step = block_bytes / element_bytes_ * element_bytes_;
  for (Bytes done = 0; done < length; done += step) {
    const Bytes bytes = std::min(step, length - done);
    const std::byte* left = bytes_of(left_.part(start + done, bytes), left_room.data());
    const std::byte* right = bytes_of(right_.part(start + done, bytes), right_room.data());
    kernel_(left, right, into + done, bytes / element_bytes_);
  }
}

Piece Recipe::in_memory(const Piece& piece) {
  if (piece.is_in_memory()) return piece;
  Recipe& recipe = *piece.chunk_->recipe;
  if (recipe.depth_ > 0) {
    recipe.kept_ = piece.chunk_->heap->allocate(recipe.left_.size());
    recipe.work_out(0, recipe.kept_.size(), recipe.kept_.data());
    recipe.drop_operands();
  }
  return recipe.kept_.part(piece.start_, piece.size());
}

const std::byte* Recipe::bytes_of(const Piece& piece, std::byte* room) {
  if (piece.is_in_memory()) return piece.data();
  // What is read a second time is kept, so nothing is worked out more than twice.
  Recipe& recipe = *piece.chunk_->recipe;
  recipe.bytes_read_ += piece.size();
  if (recipe.bytes_read_ > recipe.left_.size()) return in_memory(piece).data();
  recipe.work_out(piece.start_, piece.size(), room);
  return room;
}

}  // namespace tutti::world
