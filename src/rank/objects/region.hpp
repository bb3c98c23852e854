#pragma once

#include "rank/objects/datatype.hpp"

namespace tutti::rank {

// The program's memory, as a call describes it.
struct Buffer {
  // Checks the arguments. A null type stands for an invalid handle.
  Buffer(Address address, Count count, Datatype* type);
  Buffer(const void* address, Count count, Datatype* type) : Buffer(address_of(address), count, type) {}
  // Plain bytes.
  Buffer(const void* address, Bytes bytes) : address(address_of(address)), count(bytes), bytes(bytes) {}

  // Its lowest byte.
  Address start() const { return address + (type ? type->true_lower_bound() : 0); }

  Address address;
  Count count;
  Datatype* type = nullptr;
  Bytes bytes = 0;  // when packed
};

// Refuses what a call sends and what it receives if they start at the same byte.
void check_distinct(const Buffer& sent, const Buffer& received);

// Uninitialised memory that only grows.
class Scratch {
 public:
  std::span<std::byte> take(Bytes bytes);
  // Gives back an amount that is too large to keep for the next call.
  void trim();

 private:
  std::unique_ptr<std::byte[]> memory_;
  Bytes capacity_ = 0;
};

// A sequence of buffers, seen as packed bytes. Those that lie in memory as one run are not copied.
class Region {
 public:
  void append(const Buffer& buffer);
  void clear();
  Bytes bytes() const { return bytes_; }

  // Of the first `bytes`. A sender passes bytes(), and a receiver what arrived, to compare with the sender's.
  protocol::Signature signature(Bytes bytes) const;
  // Whether a message of that length would end inside a basic element that has to be unpacked.
  bool splits_element(Bytes bytes) const;
  // How many runs of adjacent bytes there are to copy.
  Count runs() const;
  // Whether it is too long to be worth moving, as all of it lies in folded memory.
  bool is_folded() const;

  // The present contents.
  std::span<std::byte> packed();
  // Where new contents should be written, and what brings the first `bytes` of them to the program.
  std::span<std::byte> landing();
  void deliver(Bytes bytes);

 private:
  struct Part {
    Address address;
    Count count;
    Ref<Datatype> type;  // none for a run of `count` bytes

    Bytes bytes() const { return type ? count * type->size() : count; }
  };

  bool is_one_run() const { return parts_.size() == 1 && !parts_[0].type; }

  // Consecutive buffers of one datatype.
  struct Stretch {
    Ref<Datatype> type;  // none for plain bytes
    Bytes bytes;
  };

  std::vector<Part> parts_;
  std::vector<Stretch> stretches_;
  Bytes bytes_ = 0;
  Scratch staging_;
  bool is_staged_in_fold_ = false;  // and so is neither packed nor unpacked
};

}  // namespace tutti::rank
