#pragma once

#include "record/file/record.hpp"

// A collective call's arguments, to a record and back.
namespace tutti::record {

inline void set_collective(Record& record, const protocol::CollectiveFields& fields) {
  const CallParameters& call = fields.parameters;
  record.verb = Verb::collective;
  record.collective = call.collective;
  record.in_place = call.in_place;
  record.commutative = call.commutative;
  record.builtin_operation = call.builtin_operation;
  record.rank = call.rank;
  record.root = call.root;
  record.count = call.count;
  record.element_bytes = call.element_bytes;
  record.op = fields.op;
  record.scalar = fields.scalar;
  record.is_blocking = fields.is_blocking;
  record.is_internal = fields.is_internal;
  record.returns_errors = fields.returns_errors;
  record.output_bytes = fields.output_bytes;
}

// For a source that does not name the operation. Vendors' rules ask only whether it is predefined and commutes.
inline void set_unnamed_operation(Record& record, Bytes element_bytes, bool is_builtin, bool commutes) {
  const std::array scalars = {Scalar::int8, Scalar::int16, Scalar::int32, Scalar::int64, Scalar::complex64};
  const auto* const scalar = std::ranges::find(scalars, element_bytes, size_of);
  record.element_bytes = element_bytes;
  record.builtin_operation = is_builtin && scalar != scalars.end();
  record.commutative = commutes;
  record.op = record.builtin_operation ? Operator::sum : Operator::user;
  record.scalar = record.builtin_operation ? *scalar : Scalar::int8;
}

inline protocol::CollectiveFields collective_of(const Record& record) {
  return {.parameters = {record.collective, record.in_place, record.commutative, record.builtin_operation, record.rank,
                         record.root, record.count, record.element_bytes},
          .op = record.op,
          .scalar = record.scalar,
          .is_blocking = record.is_blocking,
          .is_internal = record.is_internal,
          .returns_errors = record.returns_errors,
          .output_bytes = record.output_bytes};
}

}  // namespace tutti::record
