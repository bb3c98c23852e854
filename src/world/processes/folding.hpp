#pragma once

#include "protocol/folding.hpp"
#include "world/payloads/shared_file.hpp"

namespace tutti::world {

// Makes the file of protocol/folding.hpp, and puts it in the environment, where the ranks that start later find it.
class Folding {
 public:
  explicit Folding(const protocol::FoldingSettings& settings);

  Bytes threshold() const { return threshold_; }
  protocol::FoldingTotals totals() const;

 private:
  Descriptor file_;
  Bytes threshold_;
};

}  // namespace tutti::world
