#pragma once

#include "native/backend/dry_run.hpp"

namespace tutti::native {

// How many bytes a call uses from the address of each buffer on; none if it ignores the buffer.
struct Footprint {
  Bytes send = 0;
  Bytes receive = 0;

  // Whether a call that differs from a sound one only in its addresses is sound too.
  bool admits(const UserCall& call) const {
    const auto is_memory = [](const void* address) { return address != nullptr && address != MPI_IN_PLACE; };
    const auto distance = static_cast<Bytes>(reinterpret_cast<std::uintptr_t>(call.receive.address) -
                                             reinterpret_cast<std::uintptr_t>(call.send.address));
    if (receive == 0) return send == 0 || is_memory(call.send.address);
    if (send == 0) return is_memory(call.receive.address);
    return is_memory(call.send.address) && is_memory(call.receive.address) &&
           (distance >= send || -distance >= receive);
  }
};

// Finds the faulty calls, which must get the library's own error. A rank cannot ask the others without slowing every
// call, so it must also run each call that the library would let pass, even if the standard forbids it.
class ArgumentCheck {
 public:
  enum class Verdict : std::uint8_t {
    sound,
    // The other ranks cannot see this fault and do not need this rank's result: take part, then get the error.
    faulty_result,
    faulty_result_layout,  // likewise, but it can only help to set up the communicator
    faulty,
  };
  struct Finding {
    Verdict verdict = Verdict::faulty;
    Footprint footprint;
    bool is_plain = false;  // single counts of predefined types, in separate buffers
  };

  ArgumentCheck(DryRun& library, Datatypes& datatypes, Rank rank, Rank size)
      : library_(&library), datatypes_(&datatypes), rank_(rank), size_(size) {}

  // Amends `call` so that Tutti can run it, unless it is faulty. The amended call lasts until the next one.
  Finding examine(UserCall& call);

 private:
  struct Side;

  Side inspect(const UserBuffer& buffer, Rank blocks) const;
  bool accepts_types(const UserCall& call, const Side& send, const Side& receive);
  bool accepts_operation(const UserCall& call);
  bool accepts_aliasing(const UserCall& call, const Side& send, const Side& receive);
  Verdict judge_faulty_result(UserCall& call, const Side& send, const Side& receive) const;

  DryRun* library_;
  Datatypes* datatypes_;
  Rank rank_;
  Rank size_;
  std::vector<std::pair<MPI_Op, MPI_Datatype>> accepted_operations_;  // of predefined handles
  CommittedCopy send_type_;
  CommittedCopy receive_type_;
};

}  // namespace tutti::native
