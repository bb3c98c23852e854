#include "native/backend/mpi_executor.hpp"

#include <algorithm>
#include <cstring>

#include "native/backend/user_call.hpp"

namespace tutti::native {
namespace {

constexpr Bytes short_message = 2 * KiB;
constexpr Bytes cached_bytes = 128 * KiB;  // stays in the cache

// Calls post(address, bytes) for each piece, and once for an empty message.
template <typename Post>
void in_message_pieces(std::byte* address, Bytes bytes, Post post) {
  for (; bytes > largest_piece; address += largest_piece, bytes -= largest_piece) {
    check_mpi(post(address, static_cast<int>(largest_piece)));
  }
  check_mpi(post(address, static_cast<int>(bytes)));
}

}  // namespace

template <typename Work>
void MpiExecutor::in_call(Bytes element_bytes, const CallData& data, Work work) {
  data_ = &data;
  element_bytes_ = element_bytes;
  buffers_.resize(2);
  buffers_[0] = data.input;
  buffers_[1] = data.output;
  copies_ = {};
  try {
    work();
  } catch (...) {
    abandon_requests();
    throw;
  }
}

void MpiExecutor::run(const Plan& plan, const Arguments& arguments, const CallData& data) {
  in_call(plan.shape().element_bytes, data, [&] { plan.start(*this, arguments).begin(); });
}

[[gnu::flatten]] void MpiExecutor::run(const StepList& list, Bytes element_bytes, const CallData& data) {
  in_call(element_bytes, data, [&] {
    std::array<Batch, StepList::most_batches> batches;
    for (const StepList::Step& step : list.steps) {
      Batch& batch = step.batch == 0 ? immediate : batches[step.batch];
      switch (step.action) {
        case StepList::Action::send:
          post_send(step.peer, step.first, batch);
          break;
        case StepList::Action::receive:
          post_receive(step.peer, step.first, batch);
          break;
        case StepList::Action::wait:
          suspend_for(batch, {});
          break;
        case StepList::Action::copy:
          copy(step.first, step.into);
          break;
        case StepList::Action::reduce:
          reduce(step.first, step.second, step.into);
          break;
        case StepList::Action::allocate:
          allocate(step.first.count);
          break;
      }
    }
  });
}

MPI_Request* MpiExecutor::new_request(Batch& batch) {
  if (first_free_ == 0) {
    first_free_ = static_cast<std::int32_t>(pending_.size());
    pending_.emplace_back();
  }
  Pending& pending = pending_[to_size(first_free_)];
  const std::int32_t position = std::exchange(first_free_, pending.next);
  pending.next = std::exchange(batch.unfinished, position);
  return &pending.request;
}

void MpiExecutor::abandon_requests() {
  for (Pending& pending : pending_) {
    if (pending.request == MPI_REQUEST_NULL) continue;
    PMPI_Cancel(&pending.request);
    PMPI_Request_free(&pending.request);
  }
  pending_.assign(1, {});
  first_free_ = 0;
  immediate = {};
  deferred_ = {};
}

void MpiExecutor::post_send(Rank to, Slice data, Batch& batch) {
  const Route::Address peer = route_->peers[to_size(to)];
  in_message_pieces(address_of(data), data.count * element_bytes_, [&](const std::byte* address, int bytes) {
    // Nothing more is posted before this batch is waited for, and a blocking send needs no request.
    const bool may_block = &batch == &immediate && deferred_.from == MPI_PROC_NULL;
    if (may_block) return PMPI_Send(address, bytes, MPI_BYTE, peer.rank, peer.tag, route_->comm);
    return PMPI_Isend(address, bytes, MPI_BYTE, peer.rank, peer.tag, route_->comm, new_request(batch));
  });
}

void MpiExecutor::post_receive(Rank from, Slice into, Batch& batch) {
  if (const Bytes bytes = into.count * element_bytes_; &batch == &immediate && bytes <= short_message) {
    deferred_ = {from, static_cast<int>(bytes), address_of(into)};
    return;
  }
  in_message_pieces(address_of(into), into.count * element_bytes_, [&](std::byte* address, int bytes) {
    return PMPI_Irecv(address, bytes, MPI_BYTE, route_->peers[to_size(from)].rank, route_->own.tag, route_->comm,
                      new_request(batch));
  });
}

bool MpiExecutor::suspend_for(Batch& batch, std::coroutine_handle<> /*waiter*/) {
  if (deferred_.from != MPI_PROC_NULL) {
    const Rank from = std::exchange(deferred_.from, MPI_PROC_NULL);
    check_mpi(PMPI_Recv(deferred_.address, deferred_.bytes, MPI_BYTE, route_->peers[to_size(from)].rank,
                        route_->own.tag, route_->comm, MPI_STATUS_IGNORE));
  }
  while (batch.unfinished != 0) {
    Pending& pending = pending_[to_size(batch.unfinished)];
    check_mpi(PMPI_Wait(&pending.request, MPI_STATUS_IGNORE));
    const std::int32_t position = std::exchange(batch.unfinished, pending.next);
    pending.next = std::exchange(first_free_, position);
  }
  return false;
}

void MpiExecutor::copy(Slice from, Slice to) {
  std::memcpy(address_of(to), address_of(from), to_size(from.count * element_bytes_));
}

// MPI_Reduce_local(a, b) leaves a (op) b in b.
void MpiExecutor::reduce(Slice left, Slice right, Slice into) {
  if (into == left && is_symmetric(data_->op)) std::swap(left, right);
  if (!data_->type.dense || into == left) {
    return reduce_through_copies(address_of(left), address_of(right), address_of(into), into.count);
  }
  // In short pieces, so that what has just been copied is still in the cache.
  const Bytes piece = into == right ? largest_piece : cached_bytes;
  const Count most = into.count * element_bytes_ <= piece ? into.count : piece / element_bytes_;
  for (Count done = 0; done < into.count; done += most) {
    const Count count = std::min(most, into.count - done);
    if (into != right) copy(right.part(done, count), into.part(done, count));
    check_mpi(PMPI_Reduce_local(address_of(left.from(done)), address_of(into.from(done)), static_cast<int>(count),
                                data_->type.handle, data_->op));
  }
}

// An operation sees its elements as the datatype lays them out, not packed.
void MpiExecutor::reduce_through_copies(const std::byte* left, const std::byte* right, std::byte* into, Count count) {
  const Datatype& type = data_->type;
  if (copies_.capacity == 0) {
    MPI_Count first_byte = 0;
    MPI_Count span = 0;
    check_mpi(PMPI_Type_get_true_extent_x(type.handle, &first_byte, &span));
    copies_.capacity = type.extent == 0 ? 1 : std::max<Count>(1, cached_bytes / std::abs(type.extent));
    const Bytes reach = (copies_.capacity - 1) * type.extent;
    // Room for whole extents, padding included, at the alignment that the type's origin has in the program.
    const Bytes margin = std::min<Bytes>(std::abs(type.extent), cached_bytes);
    const Bytes lowest = (first_byte + std::min<Bytes>(0, reach) - margin) & ~Bytes{63};
    const Bytes highest = first_byte + span + std::max<Bytes>(0, reach) + margin;
    copies_.left = offset_by(scratch_->take(highest - lowest), -lowest);
    copies_.right = offset_by(scratch_->take(highest - lowest), -lowest);
  }
  for (Count done = 0; done < count; done += copies_.capacity) {
    const Count piece = std::min(copies_.capacity, count - done);
    const Bytes offset = done * type.size;
    if (!type.dense) type.unpack(left + offset, piece, copies_.left, *route_);
    type.unpack(right + offset, piece, copies_.right, *route_);
    check_mpi(PMPI_Reduce_local(type.dense ? left + offset : copies_.left, copies_.right, static_cast<int>(piece),
                                type.handle, data_->op));
    type.pack(copies_.right, piece, into + offset, *route_);
  }
}

Buffer MpiExecutor::allocate(Count count) {
  buffers_.push_back(scratch_->take(count * element_bytes_));
  return static_cast<Buffer>(buffers_.size() - 1);
}

}  // namespace tutti::native
