#include "learn/lesson.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::learn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallClass, collective, ranks, nodes, ranks_per_node, most_bytes, blocked,
                                   commutative, in_place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lesson, calls, algorithm, seconds, library_seconds, calls_made, cost)

namespace {

// The call of its class by which a race has paid for itself.
std::string payback_of(const Lesson& lesson) {
  const Seconds saving = lesson.library_seconds - lesson.seconds;
  if (saving <= 0) return "-";
  return std::to_string(lesson.calls_made + std::llround(std::ceil(std::max(0.0, lesson.cost) / saving)));
}

std::vector<std::string> row_of(const Lesson& lesson) {
  const CallClass& calls = lesson.calls;
  std::vector<std::string> row = {std::string(name_of(calls.collective)), std::to_string(calls.ranks),
                                  calls.most_bytes == 0 ? "any" : exact_bytes(calls.most_bytes)};
  if (!lesson.is_settled()) {
    row.insert(row.end(), {"-", "-", "-", "-", "-", "(too few calls to settle)"});
    return row;
  }
  row.insert(row.end(),
             {readable_seconds(lesson.library_seconds), fmt::format("{:.2f}", lesson.library_seconds / lesson.seconds),
              std::to_string(lesson.calls_made), (lesson.cost < 0 ? "-" : "") + readable_seconds(std::abs(lesson.cost)),
              payback_of(lesson), lesson.algorithm});
  return row;
}

}  // namespace

void add_lesson(const Lesson& lesson, Lessons& lessons) {
  if (Lesson& known = lessons[lesson.calls]; !known.is_settled()) known = lesson;
}

std::string encode_lessons(const Lessons& lessons) {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [calls, lesson] : lessons) list.push_back(lesson);
  return list.dump();
}

void add_encoded_lessons(std::string_view text, Lessons& lessons) {
  for (const nlohmann::json& item : nlohmann::json::parse(text)) add_lesson(item.get<Lesson>(), lessons);
}

std::string lessons_summary(const Lessons& lessons, const std::string& path) {
  if (lessons.empty()) {
    return fmt::format("tutti: nothing new for {}: each call had a rule already, or was rare or cheap\n", path);
  }
  Table table({"collective", ">ranks", ">up to", ">library", ">gain", ">settled at call", ">cost", ">paid by call",
               "algorithm"});
  bool tried_reductions = false;
  for (const auto& [calls, lesson] : lessons) {
    table.add_row(row_of(lesson));
    tried_reductions |= reduces(calls.collective);
  }
  std::string text = fmt::format("tutti: learned for {}\n{}", path, table.text());
  if (tried_reductions) {
    text +=
        "tutti: note: reductions changed algorithm in this run, which changes the last bits of floating-point sums; "
        "runs with the saved rules as --selector repeat exactly\n";
  }
  return text;
}

}  // namespace tutti::learn
