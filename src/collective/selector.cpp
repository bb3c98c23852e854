#include "collective/selector.hpp"

namespace tutti::inline collective {

void Decision::fall_back(Spec replacement, std::string reason) {
  fallbacks.push_back({std::exchange(spec, std::move(replacement)), std::move(reason)});
}

Decision PlainSelector::decide(const Shape& shape, const Spec& wanted) const {
  if (!wanted.is_auto()) return {.spec = wanted, .lookup_bytes = shape.bytes(), .source = "asked for"};
  return {
      .spec = Spec(algorithms_of(shape.collective).front()), .lookup_bytes = shape.bytes(), .source = "the standard"};
}

}  // namespace tutti::inline collective
