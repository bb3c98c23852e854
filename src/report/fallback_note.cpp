#include "report/fallback_note.hpp"

#include <fmt/core.h>

namespace tutti::report {

std::string fallback_note(const Plan& plan) {
  std::string note;
  const auto append = [&](const std::string& part) { note += note.empty() || part.empty() ? part : "; " + part; };
  for (const Fallback& fallback : plan.decision().fallbacks) {
    append(fmt::format("not {} ({})", fallback.passed_over.text(), fallback.reason));
  }
  for (const Plan::PhasePlan* phase : plan.phases()) append(fallback_note(*phase->plan));
  return note;
}

}  // namespace tutti::report
