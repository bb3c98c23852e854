#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "rank/objects/attributes.hpp"
#include "rank/objects/error.hpp"
#include "rank/objects/type_sequence.hpp"
#include "reduction/kernels.hpp"

namespace tutti::rank {

// An integer, since displacements may be absolute addresses and buffers may start before their memory does.
using Address = std::intptr_t;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline std::byte* bytes_at(Address address) { return reinterpret_cast<std::byte*>(address); }

// A type map, as a tree that is no larger than the constructor calls which made it.
class Datatype final : public Attributed {
 public:
  // `blocks` runs of `length` elements of `type`, the first at `offset` and each `stride` bytes after the last.
  struct Piece {
    Bytes offset;
    Count length;
    Ref<Datatype> type;
    Count blocks = 1;
    Bytes stride = 0;
  };

  // What the values stand for, which limits the predefined operations on them.
  enum class Domain : std::uint8_t { numbers, truth_values, bits, text };

  // The constructor's arguments, for the program to ask back.
  struct Contents {
    int combiner;
    std::vector<int> integers;
    std::vector<Bytes> addresses;
    std::vector<Count> large_counts;
    std::vector<Ref<Datatype>> types;
    bool counts_in_elements = false;  // of its one type, and never in bytes: MPI calls that portable
  };

  Datatype(Bytes size, Bytes alignment, std::optional<Scalar> scalar, TypeSequence sequence = {});
  explicit Datatype(std::vector<Piece> pieces);

  // Bounds that are set are markers: they override the data's in every type made from this one.
  void set_lower_bound(Bytes bound);
  void set_upper_bound(Bytes bound);
  // Whether this type sets the marker, and does not just inherit it.
  bool sets_lower_bound() const { return lower_.is_own; }
  bool sets_upper_bound() const { return upper_.is_own; }
  // Rounds the extent up as a C compiler does for a struct.
  void pad();

  Bytes size() const { return size_; }
  Bytes lower_bound() const { return lower_.at; }
  Bytes extent() const { return upper_.at - lower_.at; }
  Bytes true_lower_bound() const { return true_lower_; }
  Bytes true_extent() const { return true_upper_ - true_lower_; }
  Bytes alignment() const { return alignment_; }
  std::span<const Piece> pieces() const { return pieces_; }

  // Whether so many elements lie in memory just as they are packed, from the true lower bound on.
  bool dense(Count count) const { return contiguous_ && (count <= 1 || extent() == size_); }

  // How many runs of adjacent bytes so many elements make, taken in the order in which they are packed.
  Count runs(Count count = 1) const;

  // Those of one element, by displacement and length. Some may touch.
  void visit_runs(const std::function<void(Bytes, Bytes)>& visit) const;

  // The basic types in the first `bytes` of a buffer of such elements. The latest answer is kept.
  const TypeSequence& sequence(Bytes bytes) const;

  void pack(Address from, Count count, std::byte* into) const;
  // Takes as many elements as there are bytes for, and part of one.
  void unpack(std::span<const std::byte> from, Address into) const;

  // Between packed bytes and basic elements. Nothing if the bytes end inside one.
  std::optional<Count> basic_elements_in(Bytes bytes) const;
  Bytes bytes_of_basic_elements(Count elements) const;

  std::optional<Scalar> scalar;  // what predefined operations see; none for a derived type
  Domain domain = Domain::numbers;
  Bytes external_size = 0;  // of a basic type in external32
  bool committed = false;
  std::unique_ptr<Contents> contents;  // none for a named type

 private:
  struct Bound {
    Bytes at = 0;
    bool marked = false;
    bool is_own = false;
  };

  void add_data(const Piece& piece, Bytes lowest, Bytes highest);
  TypeSequence prefix(Bytes bytes) const;
  bool elements_touch() const { return first_byte_ + extent() == last_end_; }
  template <class Visit>
  bool for_each_run(Address origin, Count count, Visit& visit) const;
  std::optional<Count> convert(Count amount, Count Datatype::*from, Count Datatype::*to) const;

  std::vector<Piece> pieces_;  // those that hold data; none for a basic type
  Bytes size_ = 0;
  Count basic_elements_ = 0;
  Bound lower_, upper_;
  Bytes true_lower_ = 0, true_upper_ = 0;
  Bytes alignment_ = 1;
  bool contiguous_ = true;
  Count runs_ = 0;
  Bytes first_byte_ = 0, last_end_ = 0;  // where the first run starts and the last one ends
  TypeSequence sequence_;                // of one element
  mutable Bytes latest_bytes_ = 0;
  mutable TypeSequence latest_sequence_;
};

// The datatypes of a call that takes one for each peer. Null stands for an invalid handle.
struct Datatypes {
  const void* handles = nullptr;
  Datatype* (*look_up)(const void* handles, Count index) = nullptr;

  explicit operator bool() const { return look_up != nullptr; }
  Datatype* operator[](Count index) const { return look_up(handles, index); }
};

}  // namespace tutti::rank
