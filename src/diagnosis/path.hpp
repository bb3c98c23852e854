#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "report/diagnosis.hpp"

namespace tutti::diagnosis {

// The number of a world::CallSite.
using SiteId = std::uint32_t;

// The chain of computation and transfers that leads from the start of a run to one moment of one rank. Copies share
// their past. Stretches that no other path branches from are added up by rank, site and activity, so memory does not
// grow with the length of the run.
class Path {
 public:
  struct Part {
    Rank rank;
    SiteId site;
    report::Activity activity;
    Seconds begin;  // the first, if it stands for several
    Seconds seconds;
  };

  Path() = default;
  Path(const Path& other) : last_(other.last_) {
    if (last_ != nullptr) ++last_->references;
  }
  Path(Path&& other) noexcept : last_(std::exchange(other.last_, nullptr)) {}
  Path& operator=(Path other) noexcept { return std::swap(last_, other.last_), *this; }
  ~Path() {
    if (last_ != nullptr && --last_->references == 0) destroy(last_);
  }

  void extend(const Part& part);
  // One for each rank, site and activity, in the order in which the path first reaches them.
  std::vector<Part> parts() const;

 private:
  class Totals;
  struct Link {
    Part part;
    Link* earlier;
    Totals* absorbed;  // owned: what lay between this part and `earlier`
    std::uint32_t references;
    std::uint32_t since_compaction;
  };

  static void destroy(Link* link);
  void compact();

  Link* last_ = nullptr;
};

}  // namespace tutti::diagnosis
