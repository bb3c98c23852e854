#pragma once

#include "wire/operation.hpp"
#include "world/heap.hpp"

namespace tutti {

// A long reduction that is put off until its result is read. The partial results of a thousand ranks then pass through
// the cache a block at a time, and never take memory. Each element still sees the same operations in the same order.
class Recipe {
 public:
  // left (op) right. Only copy_out() may read the result, until it is given to fill().
  static Piece reduce(Heap& heap, Kernel kernel, Bytes element_bytes, const Piece& left, const Piece& right);
  // Makes sure that the piece's bytes are there.
  static void fill(const Piece& piece);
  // Where the piece's bytes are: in place, or else worked out into `room`.
  static const std::byte* bytes_of(const Piece& piece, std::byte* room);

  Recipe(Kernel kernel, Bytes element_bytes, Piece left, Piece right, Piece::Chunk* result);
  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;
  ~Recipe();

 private:
  static int depth_of(const Piece& piece);
  void work_out(Bytes start, Bytes length, std::byte* into) const;

  Kernel kernel_;
  Bytes element_bytes_;
  Piece left_;
  Piece right_;
  Piece::Chunk* result_;
  int depth_;
  Bytes bytes_read_ = 0;
};

}  // namespace tutti
