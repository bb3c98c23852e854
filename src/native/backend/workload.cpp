#include "native/backend/workload.hpp"

#include <algorithm>
#include <cstring>

#include "collective/arguments.hpp"

namespace tutti::native {
namespace {

std::uint32_t scrambled(std::int64_t number) {
  return static_cast<std::uint32_t>((static_cast<std::uint64_t>(number + 1) * 0x9e3779b97f4a7c15U) >> 32);
}

}  // namespace

Workload::Workload(const Shape& shape, Bytes bytes, Rank rank)
    : shape_(shape),
      rank_(rank),
      count_(static_cast<int>(bytes / shape.element_bytes)),
      type_(shape.element_bytes == 4 ? MPI_UINT32_T : MPI_BYTE),
      op_(shape.element_bytes == 4 ? MPI_SUM : MPI_BXOR),
      counts_(to_size(shape.size()), count_),
      types_(to_size(shape.size()), type_) {
  using enum Collective;
  const Collective collective = shape.collective;
  for (Rank block = 0; block < shape.size(); ++block) displacements_.push_back(static_cast<int>(Count{block} * count_));
  const Operands operands = operands_of(shape, regular_arguments(shape, bytes, rank));
  // One byte more, because MPI wants distinct buffers even for no data.
  send_.resize(to_size(operands.input.count * shape.element_bytes + 1));
  receive_.resize(to_size(operands.output.count * shape.element_bytes + 1));
  expected_ = receive_;

  if (reduces(collective)) {
    const bool scatters = collective == reduce_scatter || collective == reduce_scatter_block;
    const Rank end = collective == scan ? rank + 1 : collective == exscan ? rank : shape.size();
    fill_vector(send_.data(), 0, operands.input.count, rank, rank + 1);
    fill_vector(expected_.data(), scatters ? Count{rank} * count_ : 0, operands.output.count, 0, end);
    return;
  }
  const bool same_for_all = collective == bcast || gathers_to_all(collective);
  for (Rank to = 0; to * bytes < operands.input.count; ++to) fill_block(&send_[to_size(to * bytes)], rank, to);
  for (Rank from = 0; from * bytes < operands.output.count; ++from) {
    fill_block(&expected_[to_size(from * bytes)], from, same_for_all ? 0 : rank);
  }
  if (collective == bcast && rank == 0) receive_ = expected_;
}

void Workload::fill_block(std::byte* block, Rank from, Rank to) const {
  const std::uint32_t seed = scrambled(std::int64_t{from} * shape_.size() + to);
  for (int i = 0; i < count_; ++i) block[i] = static_cast<std::byte>(((seed | 1) * scrambled(i)) >> 24);
}

// Each element is a product of a rank's factor and a position's, so that a sum over ranks from ... end - 1 is one too.
void Workload::fill_vector(std::byte* vector, Count first, Count count, Rank from, Rank end) const {
  const bool sums = op_ == MPI_SUM;
  std::uint32_t ranks = 0;
  for (Rank rank = from; rank < end; ++rank) ranks = sums ? ranks + scrambled(rank) : ranks ^ scrambled(rank);
  for (Count i = 0; i < count; ++i) {
    if (sums) {
      const std::uint32_t element = ranks * scrambled(first + i);
      std::memcpy(vector + i * 4, &element, 4);
    } else {
      vector[i] = static_cast<std::byte>(ranks & scrambled(first + i));
    }
  }
}

bool Workload::check_and_wipe() {
  const bool has_result = rank_ > 0 || shape_.collective != Collective::exscan;
  const bool right = !has_result || std::memcmp(receive_.data(), expected_.data(), receive_.size()) == 0;
  if (rank_ > 0 || shape_.collective != Collective::bcast) std::ranges::fill(receive_, std::byte{0});
  return right;
}

UserCall Workload::user_call(MPI_Comm comm) const {
  using enum Collective;
  const Collective collective = shape_.collective;
  UserCall call{collective, comm, {send_.data(), count_, type_}, {receive_.data(), count_, type_}, 0, op_};
  const auto give_counts = [&](UserBuffer& buffer) {
    buffer.counts = counts_.data();
    if (collective != reduce_scatter) buffer.displacements = displacements_.data();
  };
  const bool both = collective == alltoallv || collective == alltoallw || collective == reduce_scatter;
  if (both || collective == scatterv) give_counts(call.send);
  if (both || collective == gatherv || collective == allgatherv) give_counts(call.receive);
  return call;
}

int Workload::call_library(MPI_Comm comm) {
  const void* in = send_.data();
  void* out = receive_.data();
  const int* counts = counts_.data();
  const int* places = displacements_.data();
  switch (shape_.collective) {
    using enum Collective;
    case allgather:
      return PMPI_Allgather(in, count_, type_, out, count_, type_, comm);
    case allgatherv:
      return PMPI_Allgatherv(in, count_, type_, out, counts, places, type_, comm);
    case allreduce:
      return PMPI_Allreduce(in, out, count_, type_, op_, comm);
    case alltoall:
      return PMPI_Alltoall(in, count_, type_, out, count_, type_, comm);
    case alltoallv:
      return PMPI_Alltoallv(in, counts, places, type_, out, counts, places, type_, comm);
    case alltoallw:
      return PMPI_Alltoallw(in, counts, places, types_.data(), out, counts, places, types_.data(), comm);
    case barrier:
      return PMPI_Barrier(comm);
    case bcast:
      return PMPI_Bcast(out, count_, type_, 0, comm);
    case exscan:
      return PMPI_Exscan(in, out, count_, type_, op_, comm);
    case gather:
      return PMPI_Gather(in, count_, type_, out, count_, type_, 0, comm);
    case gatherv:
      return PMPI_Gatherv(in, count_, type_, out, counts, places, type_, 0, comm);
    case reduce:
      return PMPI_Reduce(in, out, count_, type_, op_, 0, comm);
    case reduce_scatter:
      return PMPI_Reduce_scatter(in, out, counts, type_, op_, comm);
    case reduce_scatter_block:
      return PMPI_Reduce_scatter_block(in, out, count_, type_, op_, comm);
    case scan:
      return PMPI_Scan(in, out, count_, type_, op_, comm);
    case scatter:
      return PMPI_Scatter(in, count_, type_, out, count_, type_, 0, comm);
    case scatterv:
      return PMPI_Scatterv(in, counts, places, type_, out, count_, type_, 0, comm);
  }
  return MPI_ERR_ARG;
}

}  // namespace tutti::native
