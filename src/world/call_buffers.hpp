#pragma once

#include "protocol/command.hpp"
#include "sim/collective_runner.hpp"
#include "world/contents.hpp"
#include "world/joiner.hpp"
#include "world/numbered.hpp"

namespace tutti::world {

// Runs a user's operation in the rank that defined it, at once.
class UserOperations {
 public:
  // into = left (op) right, for the operation of the rank's collective call `ticket`.
  virtual void apply(Rank rank, protocol::Ticket ticket, const Piece& left, const Piece& right, const Piece& into,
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

  Heap& heap;
  UserOperations& user_operations;
  Numbered<Parcel> parcels;
};

// The real data of one rank's collective call.
class CallBuffers final : public Payloads {
 public:
  // `joiner` and `command` must outlive it.
  CallBuffers(PayloadStore& store, Joiner& joiner, Rank rank, const protocol::Command& command,
              const Operands& operands, Piece input);

  // Only at the end of the call.
  Rope result();

  Parcel pack(Slice data) override;
  void unpack(Parcel parcel, Slice into) override;
  void copy(Slice from, Slice to) override;
  void reduce(Slice left, Slice right, Slice into) override;

 private:
  Contents& contents_of(Buffer buffer);
  Rope read(Slice slice);
  void write(Slice slice, const Rope& data);

  PayloadStore& store_;
  Joiner& joiner_;
  Rank rank_;
  const protocol::Command& command_;
  Bytes element_bytes_;
  Kernel kernel_;
  Slice output_;
  absl::InlinedVector<Contents, 4> buffers_;
};

}  // namespace tutti::world
