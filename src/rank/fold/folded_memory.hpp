#pragma once

#include <span>

#include "protocol/folding.hpp"

// Folded memory has as many addresses as the program asks for, but maps them onto one small block over and over. Any
// thread may use these functions, also from inside malloc.
namespace tutti::fold {

// Of bytes within an allocation.
struct Range {
  Bytes start;
  Bytes end;
};

struct Request {
  Bytes size;
  std::span<const Range> folded;  // ascending and disjoint; the rest is ordinary memory
  Bytes alignment = 1;
  Bytes block_bytes = MiB;
  int shared_file = -1;  // with the block of all ranks, or else the process's own is used
  protocol::FoldingTotals* totals = nullptr;
};

// Null, with errno set, if the system refuses.
void* allocate(const Request& request);
// For an address that allocate() did not give, these return false and 0.
bool release(void* allocation);
Bytes size_of_allocation(const void* allocation);

// The first stretch that is folded, or else an empty one at the end.
std::span<const std::byte> first_folded(std::span<const std::byte> bytes);
bool is_all_folded(std::span<const std::byte> bytes);
// Stays valid for good. Empty if the system refuses.
std::span<std::byte> scratch(Bytes bytes);

void zero_own_block();
// Sums that pile up on one address soon overflow, and ranks that compare NaNs disagree, as on a pivot, and then send
// what their peers do not expect. Zeros stay zeros. So as a buffer goes to MPI, this zeroes the process's own
// block if that has been filled.
void keep_values_finite();

}  // namespace tutti::fold
