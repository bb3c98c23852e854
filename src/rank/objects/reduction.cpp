#include "rank/objects/reduction.hpp"

#include <algorithm>

namespace tutti::rank {
namespace {

bool applies_to(Operator op, Datatype::Domain domain) {
  using enum Operator;
  if (domain == Datatype::Domain::truth_values) return op == logical_and || op == logical_or || op == logical_xor;
  if (domain == Datatype::Domain::bits) return op == bitwise_and || op == bitwise_or || op == bitwise_xor;
  return domain == Datatype::Domain::numbers;
}

}  // namespace

Reduction::Reduction(Operation& operation, Datatype* type) : operation_(&operation), type_(type) {
  if (!type) fail(Fault::type, "the datatype is null, freed or invalid");
  if (operation.function) {
    element_bytes_ = std::max<Bytes>(type->size(), 1);
    return;
  }
  if (operation.op == Operator::user) fail(Fault::operation, "{} is only for one-sided calls", operation.name);
  if (!type->scalar || !applies_to(operation.op, type->domain) || !find_kernel(operation.op, *type->scalar)) {
    fail(Fault::operation, "{} is not defined for {}", operation.name,
         type->name.empty() ? "this datatype: reduce its basic type, or use MPI_Op_create" : type->name.c_str());
  }
  scalar_ = *type->scalar;
  element_bytes_ = size_of(scalar_);
}

void Reduction::describe(protocol::CollectiveFields& call) const {
  call.parameters.element_bytes = element_bytes_;
  call.op = operation_->op;
  call.scalar = scalar_;
  call.parameters.commutative = operation_->commutative;
  call.parameters.builtin_operation = !operation_->function;
}

void Reduction::apply(const std::byte* left, std::byte* right, Count elements) {
  if (elements == 0) return;
  if (!operation_->function) return find_kernel(operation_->op, scalar_)(left, right, right, elements);
  const Address left_origin = address_of(left) - type_->true_lower_bound();
  const Address right_origin = address_of(right) - type_->true_lower_bound();
  // The function may assign whole structs, so padding rules out even a single element.
  if (type_->dense(2) && (left_origin | right_origin) % type_->alignment() == 0) {
    operation_->function(left_origin, right_origin, elements, *type_);
  } else {
    apply_unpacked(left, right, elements);
  }
}

// Lays both operands out as the program's function expects them.
void Reduction::apply_unpacked(const std::byte* left, std::byte* right, Count elements) const {
  const Datatype& type = *type_;
  const Bytes to_last = (elements - 1) * type.extent();
  const Bytes true_upper_bound = type.true_lower_bound() + type.true_extent();
  const Bytes lowest = std::min<Bytes>(to_last, 0) + type.true_lower_bound();
  const Bytes highest = std::max<Bytes>(to_last, 0) + true_upper_bound;
  // Room for the padding around the data, and for aligning the origin.
  const Bytes margin = std::max<Bytes>(type.extent() - type.true_extent(), 0) + 64;
  const Bytes room = highest - lowest + 2 * margin;

  static constinit Scratch spare;
  Scratch scratch = std::exchange(spare, {});  // taken out, as the function may reduce in turn
  const Address memory = address_of(scratch.take(2 * room).data());
  const auto lay_out = [&](const std::byte* packed, Address start) {
    const Address origin = (start + margin - lowest) & ~Address{63};
    type.unpack({packed, to_size(elements * type.size())}, origin);
    return origin;
  };
  const Address result = lay_out(right, memory + room);
  operation_->function(lay_out(left, memory), result, elements, *type_);
  type.pack(result, elements, right);
  scratch.trim();
  spare = std::move(scratch);
}

void reduce_locally(const Buffer& left, const Buffer& right, Operation& operation) {
  Reduction reduction(operation, left.type);
  if (left.bytes == 0) return;
  check_distinct(left, right);
  if (operation.function) return operation.function(left.address, right.address, left.count, *left.type);
  static constinit Region from, into;
  from.append(left);
  into.append(right);
  reduction.apply(from.packed().data(), into.packed().data(), reduction.elements_in(left.bytes));
  into.deliver(right.bytes);
  from.clear();
  into.clear();
}

}  // namespace tutti::rank
