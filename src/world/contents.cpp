#include "world/contents.hpp"

#include <stdexcept>

namespace tutti {
namespace {

constexpr Bytes tiny_write = 512;
constexpr int most_tiny_writes = 12;

}  // namespace

Rope Contents::read(Bytes offset, Bytes length) const {
  Rope rope;
  if (length == 0) return rope;
  if (offset + length <= plain_.size()) {
    rope.push_back(heap_->copy_of({plain_.data() + offset, to_size(length)}));
    return rope;
  }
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

Rope Contents::read_last(Bytes offset, Bytes length) const {
  return length > 0 && offset + length <= plain_.size() ? Rope{plain_.part(offset, length)} : read(offset, length);
}

void Contents::write(Bytes offset, const Rope& data) {
  const Bytes end = offset + length_of(data);
  if (end == offset) return;
  extent_ = std::max(extent_, end);
  if (end - offset < tiny_write && tiny_writes_ <= most_tiny_writes) ++tiny_writes_;
  if (tiny_writes_ <= most_tiny_writes) return write_views(offset, end, data);
  if (end > plain_.size()) make_plain();
  copy_out(data, plain_.data() + offset);
}

void Contents::write_views(Bytes offset, Bytes end, const Rope& data) {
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
  for (const Piece& piece : data) {
    if (next == views_.begin() || std::prev(next)->first + std::prev(next)->second.size() != offset ||
        !std::prev(next)->second.absorb(piece)) {
      next = std::next(views_.emplace_hint(next, offset, piece));
    }
    offset += piece.size();
  }
  if (tail.size() > 0) views_.emplace_hint(next, end, std::move(tail));
}

void Contents::make_plain() {
  const Piece old = std::exchange(plain_, heap_->allocate(std::max(extent_, 2 * plain_.size())));
  std::copy_n(old.data(), old.size(), plain_.data());
  for (const auto& [offset, piece] : views_) std::copy_n(piece.data(), piece.size(), plain_.data() + offset);
  views_.clear();
}

}  // namespace tutti
