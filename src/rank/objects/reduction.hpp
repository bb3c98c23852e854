#pragma once

#include "rank/client/client.hpp"
#include "rank/objects/region.hpp"

namespace tutti::rank {

struct Operation final : Object {
  // right = left (op) right, over elements that are laid out as the type says.
  using Function = std::function<void(Address left, Address right, Count count, Datatype& type)>;

  Operation(Operator op, const char* name) : op(op), name(name) {}
  Operation(Function function, bool commutative) : commutative(commutative), function(std::move(function)) {}

  Operator op = Operator::user;
  const char* name = "the operation";
  bool commutative = true;
  Function function;
};

// An operation on the packed elements of one datatype. An element is a scalar if the operation is predefined.
class Reduction {
 public:
  Reduction() = default;
  // Checks that the two go together.
  Reduction(Operation& operation, Datatype* type);

  Count elements_in(Bytes bytes) const { return bytes / element_bytes_; }
  void describe(protocol::CollectiveFields& call) const;
  void apply(const std::byte* left, std::byte* right, Count elements);

 private:
  void apply_unpacked(const std::byte* left, std::byte* right, Count elements) const;

  Ref<Operation> operation_;
  Ref<Datatype> type_;
  Scalar scalar_ = Scalar::uint8;
  Bytes element_bytes_ = 1;
};

void reduce_locally(const Buffer& left, const Buffer& right, Operation& operation);

}  // namespace tutti::rank
