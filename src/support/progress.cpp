#include "support/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace tutti::inline support {

using namespace std::chrono_literals;

Progress::Progress(std::string activity, std::size_t total, Place place)
    : activity_(std::move(activity)),
      total_(total),
      place_(place),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      next_draw_(std::chrono::steady_clock::now() + 500ms) {}

Progress::~Progress() {
  if (drawn_) std::fputs(place_ == Place::whole_line ? "\r\033[K" : "\033[K", stderr);
}

void Progress::advance(std::string_view detail) {
  const std::scoped_lock lock(mutex_);
  ++done_;
  draw(detail);
}

void Progress::show(std::string_view detail) {
  const std::scoped_lock lock(mutex_);
  draw(detail);
}

void Progress::draw(std::string_view detail) {
  if (!on_terminal_ || std::chrono::steady_clock::now() < next_draw_) return;
  next_draw_ = std::chrono::steady_clock::now() + 100ms;
  drawn_ = true;
  const std::string count = total_ > 0 ? fmt::format(" {}/{}", done_, total_) : "";
  const std::string text = fmt::format("{}{} {}", activity_, count, detail);
  if (place_ == Place::whole_line) return fmt::print(stderr, "\r\033[K{:.79}", text);
  fmt::print(stderr, "\0337\033[999C\033[20D{:>20.20}\0338", text);  // and back to where the cursor was
}

}  // namespace tutti::inline support
