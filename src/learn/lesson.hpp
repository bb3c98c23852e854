#pragma once

#include <map>
#include <string>

#include "learn/call_class.hpp"

namespace tutti::learn {

// What a race has found.
struct Lesson {
  CallClass calls;
  std::string algorithm;  // a SPEC or `native`; empty while the race goes on
  Seconds seconds = 0;    // of one call
  Seconds library_seconds = 0;
  std::int64_t calls_made = 0;  // when it settled
  Seconds cost = 0;             // of the race, beyond the library's time for the same calls; below 0 if it saved time

  bool is_settled() const { return !algorithm.empty(); }
  bool keeps_library() const { return algorithm == "native"; }
};

using Lessons = std::map<CallClass, Lesson>;

// The first settled lesson of a class stays.
void add_lesson(const Lesson& lesson, Lessons& lessons);

// For sending to another rank of the job.
std::string encode_lessons(const Lessons& lessons);
void add_encoded_lessons(std::string_view text, Lessons& lessons);

// For the end of a job's summary. `path` is the rule file.
std::string lessons_summary(const Lessons& lessons, const std::string& path);

}  // namespace tutti::learn
