#pragma once

#include "tune/targets/target.hpp"

namespace tutti::tune {

// A library that is told by one environment variable for each collective, which leaves no call to the default.
class VariablesTarget : public Target {
 public:
  bool can_keep_default_at_some_sizes() const final { return false; }
  bool works_without_file() const final { return true; }
  // A variable cannot tell jobs apart, so the lines serve one: the largest.
  Export write(std::span<const Outcome> outcomes, const ExportSettings& settings) const final;

 private:
  virtual std::string_view title() const = 0;
  // NAME=VALUE, for a shell.
  virtual std::string assignment(const Outcome& outcome) const = 0;
};

}  // namespace tutti::tune
