#pragma once

#include "sim/collective_runner.hpp"
#include "support/slot_table.hpp"
#include "world/payloads/coalescer.hpp"
#include "world/payloads/contents.hpp"
#include "world/posted.hpp"

namespace tutti::world {

// Runs a user's operation in the rank that defined it, at once.
class UserOperations {
 public:
  // into = left (op) right, for the operation of that collective call. Returns the time that it took.
  virtual Seconds apply(const Posted& call, const Piece& left, const Piece& right, const Piece& into,
                        Count elements) = 0;

 protected:
  ~UserOperations() = default;
};

// What all ranks' buffers share.
struct PayloadStore {
  struct Parcel {
    Rope data;
    Rank sender;
  };

  PayloadArena& arena;
  UserOperations& user_operations;
  SlotTable<Parcel> parcels;
};

// The real data of one rank's collective call.
class CallBuffers final : public Payloads {
 public:
  // `coalescer` and `command` must outlive it.
  CallBuffers(PayloadStore& store, Coalescer& coalescer, const Posted& command, const Operands& operands, Piece input);

  // Only at the end of the call.
  Rope result();

  Parcel pack(Slice data) override;
  void unpack(Parcel parcel, Slice into) override;
  void copy(Slice from, Slice to) override;
  Seconds reduce(Slice left, Slice right, Slice into) override;

 private:
  Contents& contents_of(Buffer buffer);
  Rope read(Slice slice);
  void write(Slice slice, const Rope& data);

  PayloadStore& store_;
  Coalescer& coalescer_;
  const Posted& command_;
  Bytes element_bytes_;
  Kernel kernel_;
  Slice output_;
  absl::InlinedVector<Contents, 4> buffers_;
};

}  // namespace tutti::world
