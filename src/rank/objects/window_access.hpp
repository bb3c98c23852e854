#pragma once

#include "rank/objects/reduction.hpp"
#include "rank/objects/request.hpp"
#include "rank/objects/window_memory.hpp"

namespace tutti::rank {

// Any of the calls that read or write a target's memory.
struct AccessArguments {
  protocol::Update update;
  std::optional<Buffer> origin;  // unless there is no update
  std::optional<Buffer> result;
  Rank target;
  Bytes displacement;
  Count count;
  Datatype* type;
  Operation* operation = nullptr;  // for Update::reduce
};

// One such call, from when it is posted until it is complete at the target.
class WindowAccess final : public Object, public client::Transfer {
 public:
  // Checks the arguments. The target is a process, and `part` its memory: none if the window is dynamic.
  WindowAccess(const AccessArguments& arguments, const std::optional<WindowMemory::Part>& part);

  void post(const Communicator& communicator);
  // Once it is done: pays for it, and says if it failed. Later calls do nothing.
  std::optional<Error> finish();
  bool is_finished() const { return is_finished_; }

  Rank target() const { return target_; }
  Bytes bytes() const { return fields_.bytes; }
  // Whether the program need not wait to use its buffers again.
  bool is_local_at_once() const { return is_local_at_once_; }

 private:
  void on_done() override;
  void describe_reduction(const AccessArguments& arguments);
  void lay_out(const AccessArguments& arguments, const std::optional<WindowMemory::Part>& part);

  protocol::AccessFields fields_{};
  Rank target_;
  std::vector<protocol::Run> layout_;  // none for a single run
  Region origin_;
  Region result_;
  const char* call_ = client::current_call();
  bool is_local_at_once_ = true;
  bool is_finished_ = false;
};

// The request of MPI_Rput and its like. The access has been posted, and is null if it had no target.
Ref<Request> request_for(Ref<WindowAccess> access, Communicator& communicator, ErrorContext& window);

}  // namespace tutti::rank
