#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

namespace tutti {

// A status line on standard error, drawn only on a terminal and only once the work has proved long. Thread-safe.
class Progress {
 public:
  explicit Progress(std::string activity, std::size_t total = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Counts one of `total` units as done.
  void advance(std::string_view detail = {});
  // For work of unknown length.
  void show(std::string_view detail);

 private:
  void draw(std::string_view detail);

  std::mutex mutex_;
  std::string activity_;
  std::size_t total_;
  std::size_t done_ = 0;
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace tutti
