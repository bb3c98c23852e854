#pragma once

#include "record/file/record.hpp"

// Between the protocol's fields of one-sided calls and a record's.
namespace tutti::record {

using WindowAction = protocol::WindowFields::Action;

inline void set_access(Record& record, const protocol::AccessFields& access) {
  record.verb = Verb::access;
  record.peer = world_rank_of(access.target);
  record.update = access.update;
  record.op = access.op;
  record.scalar = access.scalar;
  record.fetches = access.fetches;
  record.output_bytes = access.bytes;
  record.count = access.runs;
}

inline protocol::AccessFields access_of(const Record& record) {
  return {.target = protocol::process_of(record.peer),
          .update = record.update,
          .op = record.op,
          .scalar = record.scalar,
          .fetches = record.fetches,
          .bytes = record.output_bytes,
          .runs = record.count};
}

inline void set_lock(Record& record, const protocol::LockFields& lock) {
  record.verb = Verb::lock;
  record.peer = world_rank_of(lock.target);
  record.is_exclusive = lock.is_exclusive;
  record.releases = lock.releases;
}

inline protocol::LockFields lock_of(const Record& record) {
  return {protocol::process_of(record.peer), record.is_exclusive, record.releases};
}

}  // namespace tutti::record
