#include "world/payloads/contents.hpp"

#include <stdexcept>

namespace tutti::world {
namespace {

constexpr Bytes tiny_write = 512;
constexpr int most_tiny_writes = 12;
constexpr std::size_t latest_writes = 4;

}  // namespace

Rope Contents::read(Bytes offset, Bytes length) {
  Rope rope;
  if (length == 0) return rope;
  if (offset + length <= plain_.size()) {
    rope.push_back(arena_->copy_of({plain_.data() + offset, to_size(length)}));
    return rope;
  }
  for (const Write& write : std::span(run_).last(std::min(run_.size(), latest_writes))) {
    if (offset < write.offset || offset + length > write.end()) continue;
    rope.push_back(write.piece.part(offset - write.offset, length));
    return rope;
  }
  file_run();
  auto view = views_.upper_bound(offset);
  if (view != views_.begin()) --view;
  for (const Bytes end = offset + length; offset < end; ++view) {
    if (view == views_.end() || view->first > offset || view->first + view->second.size() <= offset) {
      throw std::logic_error("an algorithm read bytes that nothing had written");
    }
    const Bytes skipped = offset - view->first;
    Piece part = view->second.part(skipped, std::min(end - offset, view->second.size() - skipped));
    offset += part.size();
    if (rope.empty() || !rope.back().absorb(part)) rope.push_back(std::move(part));
  }
  return rope;
}

Rope Contents::read_last(Bytes offset, Bytes length) {
  return length > 0 && offset + length <= plain_.size() ? Rope{plain_.part(offset, length)} : read(offset, length);
}

void Contents::write(Bytes offset, const Rope& data) {
  const Bytes end = offset + length_of(data);
  if (end == offset) return;
  extent_ = std::max(extent_, end);
  if (end - offset < tiny_write && tiny_writes_ <= most_tiny_writes && !data.front().is_blank()) ++tiny_writes_;
  if (tiny_writes_ > most_tiny_writes) {
    if (end > plain_.size()) make_plain();
    return copy_out(data, plain_.data() + offset);
  }
  for (const Piece& piece : data) add_to_run({std::exchange(offset, offset + piece.size()), piece});
}

void Contents::add_to_run(Write write) {
  if (!run_.empty()) {
    const Write& last = run_.back();
    const bool goes_up = write.offset == last.end() && last.offset >= run_.front().offset;
    const bool goes_down = write.end() == last.offset && last.offset <= run_.front().offset;
    if (write.offset == last.offset && write.end() == last.end()) {
      run_.pop_back();
    } else if (!goes_up && !goes_down) {
      file_run();
    }
  }
  run_.push_back(std::move(write));
}

void Contents::file_run() {
  if (run_.empty()) return;
  if (run_.back().offset < run_.front().offset) std::ranges::reverse(run_);
  auto next = clear(run_.front().offset, run_.back().end());
  for (auto& [offset, piece] : run_) {
    if (next != views_.begin()) {
      auto& [start, before] = *std::prev(next);
      if (start + before.size() == offset && before.absorb(piece)) continue;
    }
    next = std::next(views_.emplace_hint(next, offset, std::move(piece)));
  }
  run_.clear();
}

// Returns the view that follows the gap.
auto Contents::clear(Bytes offset, Bytes end) -> Views::iterator {
  auto next = views_.lower_bound(offset);
  Piece tail;  // of the last view that is overwritten
  const auto keep_tail = [&](const auto& view) {
    const Bytes view_end = view.first + view.second.size();
    if (view_end > end) tail = view.second.part(end - view.first, view_end - end);
  };
  if (next != views_.begin()) {
    auto& before = *std::prev(next);
    keep_tail(before);
    if (before.first + before.second.size() > offset) before.second = before.second.part(0, offset - before.first);
  }
  for (; next != views_.end() && next->first < end; next = views_.erase(next)) keep_tail(*next);
  return tail.size() > 0 ? views_.emplace_hint(next, end, std::move(tail)) : next;
}

void Contents::make_plain() {
  file_run();
  const Piece old = std::exchange(plain_, arena_->allocate(std::max(extent_, 2 * plain_.size())));
  std::copy_n(old.data(), old.size(), plain_.data());
  for (const auto& [offset, piece] : views_) copy_out({piece}, plain_.data() + offset);
  views_.clear();
}

}  // namespace tutti::world
