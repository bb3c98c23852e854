#include "support/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace tutti::inline support {

using namespace std::chrono_literals;

Progress::Progress(std::string activity, std::size_t total, Place place)
    : activity_(std::move(activity)),
      total_(total),
      place_(place),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      next_draw_(start_ + 500ms) {}

Progress::~Progress() {
  if (drawn_) std::fputs(place_ == Place::whole_line ? "\r\033[K" : "\033[K", stderr);
}

void Progress::advance(std::string_view detail) { advance_by(1, detail); }

void Progress::advance_by(double part, std::string_view detail) {
  const std::scoped_lock lock(mutex_);
  done_ += part;
  draw(detail);
}

void Progress::show(std::string_view detail) {
  const std::scoped_lock lock(mutex_);
  draw(detail);
}

std::string Progress::extent() const {
  if (total_ == 0) return "";
  const double part = std::min(1.0, done_ / static_cast<double>(total_));
  std::string text = total_ == 1 ? fmt::format(" {:.0f}%", 100 * part)
                                 : fmt::format(" {}/{}", static_cast<std::size_t>(done_ + 1e-9), total_);
  if (part == 0 || place_ == Place::right_margin) return text;
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
  const double left = std::ceil(spent.count() * (1 - part) / part);
  return text + (left < 100 ? fmt::format(" ({:.0f} s left)", left) : fmt::format(" ({:.0f} min left)", left / 60));
}

void Progress::draw(std::string_view detail) {
  if (!on_terminal_ || std::chrono::steady_clock::now() < next_draw_) return;
  next_draw_ = std::chrono::steady_clock::now() + 100ms;
  drawn_ = true;
  const std::string text = fmt::format("{}{} {}", activity_, extent(), detail);
  if (place_ == Place::whole_line) return fmt::print(stderr, "\r\033[K{:.79}", text);
  fmt::print(stderr, "\0337\033[999C\033[20D{:>20.20}\0338", text);  // and back to where the cursor was
}

}  // namespace tutti::inline support
