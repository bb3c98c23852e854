#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

namespace tutti::inline support {

// A status line on standard error, drawn only on a terminal and only once the work has proved long. With a total, it
// tells the time left. Thread-safe.
class Progress {
 public:
  // At the right margin it stays out of the way of another program's output on the same terminal.
  enum class Place : bool { whole_line, right_margin };

  explicit Progress(std::string activity, std::size_t total = 0, Place place = Place::whole_line);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Counts one of `total` units as done.
  void advance(std::string_view detail = {});
  // Counts a part of a unit, for units that take long.
  void advance_by(double part, std::string_view detail = {});
  // For work of unknown length.
  void show(std::string_view detail);

 private:
  std::string extent() const;
  void draw(std::string_view detail);

  std::mutex mutex_;
  std::string activity_;
  std::size_t total_;
  Place place_;
  double done_ = 0;
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace tutti::inline support
