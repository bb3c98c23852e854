#pragma once

#include "rank/calls/arguments.hpp"

namespace tutti::rank {

inline std::string_view checked_key(std::string_view key) {
  if (key.empty() || key.size() > MPI_MAX_INFO_KEY)
    fail(Fault::info_key, "a key has from 1 to {} characters", MPI_MAX_INFO_KEY);
  return key;
}

namespace anytime {

inline void Info_create(Handles<Info> result) { result.set(make<Info>()); }
inline void Info_create_env(int /*argc*/, char** /*argv*/, Handles<Info> result) { Info_create(result); }
inline void Info_dup(const Info& info, Handles<Info> result) {
  const auto copy = make<Info>();
  copy->hints = info.hints;
  result.set(copy);
}
inline void Info_free(Handles<Info> info) { info.free(); }

inline void Info_set(Info& info, std::string_view key, std::string_view value) {
  if (value.size() > MPI_MAX_INFO_VAL) fail(Fault::info_value, "a value has at most {} characters", MPI_MAX_INFO_VAL);
  info.set(checked_key(key), value);
}

inline void Info_delete(Info& info, std::string_view key) {
  if (!info.value_of(checked_key(key))) fail(Fault::info_no_key, "there is no key \"{}\"", key);
  info.hints.erase(info.find(key));
}

inline void Info_get(Info& info, std::string_view key, int length, Pointer<char> result, int& found) {
  const auto value = info.value_of(checked_key(key));
  found = value.has_value();
  if (value)
    write_text(*value, result,
               static_cast<int>(non_negative(std::min(length, MPI_MAX_INFO_VAL), "length", Fault::argument)) + 1);
}

inline void Info_get_valuelen(Info& info, std::string_view key, int& length, int& found) {
  const auto value = info.value_of(checked_key(key));
  found = value.has_value();
  if (value) length = static_cast<int>(value->size());
}

inline void Info_get_string(Info& info, std::string_view key, int& capacity, Pointer<char> result, int& found) {
  if (capacity != 0) Info_get(info, key, capacity - 1, result, found);
  Info_get_valuelen(info, key, capacity, found);
  if (found) ++capacity;
}

inline void Info_get_nkeys(const Info& info, int& count) { count = static_cast<int>(info.hints.size()); }

inline void Info_get_nthkey(const Info& info, int index, Pointer<char> key) {
  const Info::Hint& hint =
      info.hints[to_size(rank_below(std::ssize(info.hints), index, "number of the key", Fault::argument))];
  write_text(hint.key, key, MPI_MAX_INFO_KEY + 1);
}

}  // namespace anytime
}  // namespace tutti::rank
