#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sweep/point.hpp"

namespace tutti::sweep {

// One of the lists of a sweep, and a point's value in it. The value is empty where it is left to a default.
struct Coordinate {
  std::string name;
  std::string value;
};
// The ranks come first.
std::vector<Coordinate> coordinates_of(const Point& point);
std::string label_of(const Point& point);

// Whether the work is the same at every number of ranks, or grows with them.
enum class Scaling : std::uint8_t { strong, weak };

// Results, set out along one coordinate: the ranks if they vary, or else the last that does.
class Comparison {
 public:
  struct Series {
    std::string label;  // the other coordinates that vary
    std::vector<const Result*> finished;
  };

  // The results must outlive it.
  Comparison(std::span<const Result> results, Scaling scaling);

  // Against the fewest ranks that finished in its series, or the first that did.
  std::optional<double> speedup(const Result& result) const;
  // Only along the ranks.
  std::optional<double> efficiency(const Result& result) const;
  bool is_along_ranks() const { return !varying.empty() && axis == 0; }

  std::span<const Result> results;
  Scaling scaling;
  std::vector<std::size_t> varying;  // positions in coordinates_of()
  std::size_t axis = 0;
  std::vector<Series> series;

 private:
  const Result* base_of(const Result& result) const;

  std::vector<std::size_t> series_of_result_;
};

}  // namespace tutti::sweep
