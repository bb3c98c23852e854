#pragma once

#include <string>
#include <vector>

#include "collective/spec.hpp"

namespace tutti::inline collective {

// An algorithm that was chosen but does not run.
struct Fallback {
  Spec passed_over;
  std::string reason;
};

// A choice of algorithm, and how it came about.
struct Decision {
  Spec spec;
  Bytes lookup_bytes = 0;  // the size that was looked up
  std::string listed;      // the vendor table's name for the entry
  std::string source;      // the rule, and where it was written
  std::vector<Fallback> fallbacks;

  void fall_back(Spec replacement, std::string reason);
};

// Chooses algorithms. It keeps no state between calls, and may be used from many threads.
class Selector {
 public:
  virtual ~Selector() = default;

  // Looks the shape up if `wanted` is auto. A selector may also replace a wanted algorithm, as its vendor would.
  // The result is never auto, and is native only for a shape of Scope::call.
  // It need not fit the call: Plan checks the catalogue's requirements afterwards.
  virtual Decision decide(const Shape& shape, const Spec& wanted) const = 0;
};

// Runs what is wanted, and otherwise the first algorithm of the collective.
class PlainSelector final : public Selector {
 public:
  Decision decide(const Shape& shape, const Spec& wanted) const override;
};

}  // namespace tutti::inline collective
