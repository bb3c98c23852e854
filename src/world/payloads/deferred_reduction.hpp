#pragma once

#include "reduction/kernels.hpp"
#include "world/payloads/arena.hpp"

namespace tutti::world {

// A long reduction that is put off until its result is read. The partial results of a thousand ranks then pass through
// the cache a block at a time, and never take memory. Each element still sees the same operations in the same order.
class DeferredReduction {
 public:
  // left (op) right, perhaps as a deferred.
  static Piece reduce(PayloadArena& arena, Kernel kernel, Bytes element_bytes, const Piece& left, const Piece& right);
  // The same bytes, in the arena.
  static Piece in_memory(const Piece& piece);
  // Where the piece's bytes are: in the arena, or else evaluated into `room`.
  static const std::byte* bytes_of(const Piece& piece, std::byte* room);

  DeferredReduction(Kernel kernel, Bytes element_bytes, Piece left, Piece right);
  DeferredReduction(const DeferredReduction&) = delete;
  DeferredReduction& operator=(const DeferredReduction&) = delete;
  ~DeferredReduction() { drop_operands(); }

 private:
  static int depth_of(const Piece& piece);
  void evaluate(Bytes start, Bytes length, std::byte* into) const;
  void drop_operands();

  Kernel kernel_;
  Bytes element_bytes_;
  Piece left_;
  Piece right_;
  int depth_;                      // 0 once it is kept
  Piece::Chunk* owner_ = nullptr;  // that it stands for
  Bytes bytes_read_ = 0;
  Piece kept_;
};

}  // namespace tutti::world
