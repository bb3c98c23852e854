#pragma once

#include <vector>

#include "collective/plan.hpp"
#include "native/backend/datatypes.hpp"
#include "native/backend/scratch.hpp"
#include "native/backend/step_list.hpp"

namespace tutti::native {

// What the steps of one call work on. The buffers are packed.
struct CallData {
  std::byte* input = nullptr;
  std::byte* output = nullptr;
  Datatype type;  // of a reduction
  MPI_Op op = MPI_OP_NULL;
};

// Carries out steps with MPI's point-to-point calls, along a route.
// It waits in the library, so a call runs to its end without suspending.
class MpiExecutor final : public Executor {
 public:
  MpiExecutor(const Route& route, Scratch& scratch) : route_(&route), scratch_(&scratch) {}

  // Throws MpiError.
  void run(const Plan& plan, const Arguments& arguments, const CallData& data);
  void run(const StepList& list, Bytes element_bytes, const CallData& data);

  void post_send(Rank to, Slice data, Batch& batch) override;
  void post_receive(Rank from, Slice into, Batch& batch) override;
  bool suspend_for(Batch& batch, std::coroutine_handle<> waiter) override;
  void copy(Slice from, Slice to) override;
  void reduce(Slice left, Slice right, Slice into) override;
  Buffer allocate(Count count) override;

 private:
  // Batch::unfinished is the position of a batch's latest request, which links to the one before. 0 ends a list.
  struct Pending {
    MPI_Request request = MPI_REQUEST_NULL;
    std::int32_t next = 0;
  };

  std::byte* address_of(Slice slice) const {
    return offset_by(buffers_[static_cast<std::size_t>(slice.buffer)], slice.offset * element_bytes_);
  }
  template <typename Work>
  void in_call(Bytes element_bytes, const CallData& data, Work work);
  MPI_Request* new_request(Batch& batch);
  void abandon_requests();
  void reduce_through_copies(const std::byte* left, const std::byte* right, std::byte* into, Count count);

  const Route* route_;
  Scratch* scratch_;
  std::vector<Pending> pending_{1};
  std::int32_t first_free_ = 0;

  // The short receive of an exchange is made last, so that the send is on its way sooner.
  struct {
    Rank from = MPI_PROC_NULL;
    int bytes = 0;
    std::byte* address = nullptr;
  } deferred_;

  const CallData* data_ = nullptr;
  Bytes element_bytes_ = 1;
  std::vector<std::byte*> buffers_;
  // Where reduce_through_copies() lays out its operands, once it is needed.
  struct OperandCopies {
    Count capacity = 0;
    std::byte* left = nullptr;
    std::byte* right = nullptr;
  } copies_;
};

}  // namespace tutti::native
