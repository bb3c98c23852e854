#include "verify/failure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collective/plan.hpp"

namespace tutti::inline verify {
namespace {

constexpr std::int64_t most_logged_steps = 120;

std::vector<Count> smaller_than(Count number, Count least) {
  std::vector<Count> smaller;
  for (Count small = least; small < std::min<Count>(number, 18); ++small) smaller.push_back(small);
  for (Count step = number / 2; step > 0 && number > 18; step /= 2) smaller.push_back(number - step);
  return smaller;
}

// Each is simpler than the case in one respect, and no less simple in those before it, so that the search ends.
std::vector<Case> simpler_cases(const Case& call) {
  std::vector<Case> cases;
  const auto vary = [&](auto change) {
    Case simpler = call;
    change(simpler);
    if (simpler != call) cases.push_back(std::move(simpler));
  };
  for (const Count ranks : smaller_than(call.ranks, 1)) {
    const auto last = static_cast<Rank>(ranks - 1);
    for (const Rank root : {std::min(call.root, last), std::min(call.root, last / 2)}) {
      for (const Rank width : {call.spread.width, std::min(call.spread.width, 2)}) {
        vary([&](Case& c) { std::tie(c.ranks, c.root, c.spread.width) = std::tuple(last + 1, root, width); });
      }
    }
  }
  vary([](Case& c) { c.raggedness = 0; });
  for (const Count count : smaller_than(call.count, 0)) vary([&](Case& c) { c.count = count; });
  for (const Count root : smaller_than(call.root, 0)) vary([&](Case& c) { c.root = static_cast<Rank>(root); });
  vary([](Case& c) { c.spread = {}; });
  vary([](Case& c) { c.spread.kind = Spread::Kind::blocked; });
  vary([](Case& c) { c.in_place = false; });
  vary([](Case& c) { c.commutative = true; });
  vary([](Case& c) { c.builtin_operation = true; });
  vary([](Case& c) { c.element_bytes = 1; });
  if (call.spec.is_auto()) return cases;
  const Spec defaults(*call.spec.algorithm);
  for (std::size_t i = 0; i < defaults.parameters.size(); ++i) {
    vary([&](Case& c) { c.spec.parameters[i] = defaults.parameters[i]; });
  }
  for (std::size_t i = 0; i < defaults.phases.size(); ++i)
    vary([&](Case& c) { c.spec.phases[i] = defaults.phases[i]; });
  return cases;
}

std::string algorithm_of(const Case& call, const Selector& selector, const Fault& fault) {
  if (!call.spec.is_auto() || fault.kind == FaultKind::exception) return call.spec.text();
  const NodeTable nodes(call.spread.hosts(call.ranks));
  return Plan(selector, call.shape(nodes.layout())).full_spec().text();
}

}  // namespace

Failure smallest_failure(Case failing, const Selector& selector) {
  Fault fault = check_case(failing, selector).fault.value();
  for (bool shrunk = fault.kind != FaultKind::too_many_steps; std::exchange(shrunk, false);) {
    for (const Case& simpler : simpler_cases(failing)) {
      const Verdict verdict = check_case(simpler, selector);
      if (!verdict.fault || verdict.fault->kind == FaultKind::too_many_steps) continue;
      failing = simpler;
      fault = *verdict.fault;
      shrunk = true;
      break;
    }
  }
  Verdict logged = check_case(failing, selector, {.step_limit = most_logged_steps, .log_steps = true});
  if (logged.fault->kind == FaultKind::too_many_steps) logged.log.clear();
  return {failing, fault, algorithm_of(failing, selector, fault), std::move(logged.log)};
}

std::string Failure::text() const {
  std::string text = fmt::format("{} {}{}: {}\n", name_of(call.collective), algorithm,
                                 selector.empty() ? "" : ", chosen by " + selector, name_of(fault.kind));
  if (fault.kind != FaultKind::never_ran) text += fmt::format("  with {}\n", call.text());
  text += fmt::format("  {}\n", fault.what());
  for (std::size_t rank = 0; rank < log.size(); ++rank) {
    if (!log[rank].empty()) text += fmt::format("    rank {}: {}\n", rank, fmt::join(log[rank], "; "));
  }
  return text;
}

}  // namespace tutti::inline verify
