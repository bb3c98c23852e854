#pragma once

#include "rank/objects/datatype.hpp"

namespace tutti::rank {

Ref<Datatype> strided_type(Count blocks, Count length, Bytes stride, Datatype& element);
inline Ref<Datatype> contiguous_type(Count length, Datatype& element) {
  return strided_type(1, non_negative(length, "count"), 0, element);
}
Ref<Datatype> resized_type(Datatype& type, Bytes lower_bound, Bytes extent);

// One dimension of an array, and the indices chosen along it: blocks of `length`, from `start` to before `end`.
struct Selection {
  Count size;
  Count start;
  Count end;
  Count length;
  Count period;  // from the start of one block to that of the next

  static Selection range(Count size, Count start, Count length);
  // What is dealt to one of several processes, in turns of `length`.
  static Selection block_cyclic(Count size, Count length, Count process, Count processes);
};

// Part of an array, with the extent of the whole. The dimension whose index varies fastest comes first.
Ref<Datatype> array_type(std::span<const Selection> dimensions, Datatype& element);

}  // namespace tutti::rank
