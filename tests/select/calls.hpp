#pragma once

#include "harness/harness.hpp"
#include "select/explanation.hpp"
#include "select/load.hpp"

namespace tutti::testing {

using enum Collective;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// `bytes` is the vector or one block, and reductions have 4-byte elements where those fit.
inline Shape call(Collective collective, Rank ranks, Rank per_node, Bytes bytes) {
  return regular_shape(collective, Layout::in_blocks(ranks, per_node), bytes);
}

inline Shape non_commutative(Shape shape) {
  shape.commutative = shape.builtin_operation = false;
  return shape;
}

inline Shape in_place(Shape shape) {
  shape.in_place = true;
  return shape;
}

inline Explanation explained(const SelectorSettings& settings, const Shape& shape) {
  return explain(*load_selector(settings).selector, shape);
}

inline std::string listed(const SelectorSettings& settings, const Shape& shape) {
  return explained(settings, shape).decision.listed;
}

// Matches an Explanation whose decision is this SPEC, with no regard to how its `auto` phases turn out.
MATCHER_P(Runs, text, "") {
  *result_listener << "it runs " << arg.decision.spec.text();
  return arg.decision.spec == parse_spec(arg.shape.collective, text);
}

inline auto loading(SelectorSettings settings) {
  return [settings = std::move(settings)] { load_selector(settings); };
}

inline std::string warnings_of(SelectorSettings settings) {
  std::string all;
  settings.warn = [&](const std::string& message) { all += message + '\n'; };
  load_selector(settings);
  return all;
}

}  // namespace tutti::testing
