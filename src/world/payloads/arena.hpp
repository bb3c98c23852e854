#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <deque>
#include <memory>
#include <span>

#include "protocol/arena_address.hpp"
#include "world/payloads/shared_file.hpp"

namespace tutti::world {

class PayloadArena;
class DeferredReduction;

// A shared view of bytes in the arena, which stay allocated as long as any view of them lasts. Once filled, they do not
// change, so sending or copying a payload passes on views and moves no data.
class Piece {
 public:
  Piece() = default;
  Piece(const Piece& other) : chunk_(other.chunk_), start_(other.start_), size_(other.size_) {
    if (chunk_) ++chunk_->views;
  }
  Piece(Piece&& other) noexcept { swap(other); }
  Piece& operator=(Piece other) noexcept {
    swap(other);
    return *this;
  }
  ~Piece();

  // Stands for bytes of folded memory. It takes no memory itself, and reads as zeros.
  static Piece blank(Bytes size) { return Piece().part(0, size); }
  bool is_blank() const { return !chunk_ && size_ > 0; }

  // Only if it is in memory, and not blank.
  std::byte* data() const { return chunk_ ? chunk_->data + start_ : nullptr; }
  Bytes size() const { return size_; }
  // Otherwise it is the result of a DeferredReduction.
  bool is_in_memory() const { return !chunk_ || !chunk_->deferred; }
  // Whether both are views of the same bytes.
  bool operator==(const Piece&) const = default;
  std::size_t hash() const { return reinterpret_cast<std::size_t>(chunk_) + to_size(start_ + 31 * size_); }
  Piece part(Bytes start, Bytes length) const {
    Piece view = *this;
    view.start_ += start;
    view.size_ = length;
    return view;
  }
  template <typename T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), to_size(size_) / sizeof(T)};
  }
  // Grows over `next` if that continues it.
  bool absorb(const Piece& next) {
    if (chunk_ != next.chunk_ || (chunk_ && start_ + size_ != next.start_)) return false;
    size_ += next.size_;
    return true;
  }

 private:
  friend class PayloadArena;
  friend class DeferredReduction;
  struct Chunk {
    PayloadArena* arena;
    std::byte* data;
    Bytes offset;
    std::uint32_t size_class;
    std::uint32_t views = 0;
    bool resident = true;
    Chunk* next_free = nullptr;
    std::unique_ptr<DeferredReduction> deferred;
    const DeferredReduction* latest_use = nullptr;  // as a left operand
  };

  Piece(Chunk* chunk, Bytes size) : chunk_(chunk), size_(size) { ++chunk->views; }

  void swap(Piece& other) noexcept {
    std::swap(chunk_, other.chunk_);
    std::swap(start_, other.start_);
    std::swap(size_, other.size_);
  }

  Chunk* chunk_ = nullptr;
  Bytes start_ = 0;
  Bytes size_ = 0;
};

// Pieces that read as one run of bytes.
using Rope = absl::InlinedVector<Piece, 1>;

Bytes length_of(const Rope& rope);
void copy_out(const Rope& rope, std::byte* to);

// The memory of all payloads. Ranks read and write it, but its bookkeeping is private. It must outlive its pieces.
class PayloadArena {
 public:
  PayloadArena();
  ~PayloadArena();

  // Unset.
  Piece allocate(Bytes size);
  Piece copy_of(std::span<const std::byte> data);
  Piece in_one_piece(const Rope& rope);
  // The same bytes, even if they are blank.
  Piece with_data(const Piece& piece);

  protocol::ArenaFiles descriptors() const;
  Bytes offset_of(const Piece& piece) const { return piece.chunk_ ? piece.chunk_->offset + piece.start_ : 0; }

 private:
  friend class Piece;
  friend class DeferredReduction;
  Piece::Chunk* chunk_without_memory();
  Piece::Chunk* carve(std::uint32_t size_class);
  void recycle(Piece::Chunk* chunk);
  void discard_idle_chunks();

  struct File : SharedFile {
    using SharedFile::SharedFile;
    Bytes carved = 0;
  };
  std::deque<File> files_;
  std::size_t next_file_ = 0;
  Bytes idle_ = 0;  // in free chunks that still take memory
  std::deque<Piece::Chunk> chunks_;
  std::array<Piece::Chunk*, 256> free_{};  // by size class
  Piece::Chunk* free_without_memory_ = nullptr;
};

inline Piece::~Piece() {
  if (chunk_ && --chunk_->views == 0) chunk_->arena->recycle(chunk_);
}

}  // namespace tutti::world
