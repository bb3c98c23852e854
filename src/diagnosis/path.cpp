#include "diagnosis/path.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace tutti::diagnosis {
namespace {

auto key_of(const Path::Part& part) { return std::tuple(part.rank, part.site, part.activity); }

}  // namespace

class Path::Totals : public absl::flat_hash_map<std::tuple<Rank, SiteId, report::Activity>, Part> {
 public:
  void add(const Part& part) {
    const auto [known, is_new] = try_emplace(key_of(part), part);
    if (is_new) return;
    known->second.begin = std::min(known->second.begin, part.begin);
    known->second.seconds += part.seconds;
  }

  void add(const Link& link) {
    add(link.part);
    if (link.absorbed == nullptr) return;
    for (const auto& [key, part] : *link.absorbed) add(part);
  }
};

// A loop, since a chain may be too long for the stack.
void Path::destroy(Link* link) {
  do {
    delete link->absorbed;
    delete std::exchange(link, link->earlier);
  } while (link != nullptr && --link->references == 0);
}

void Path::extend(const Part& part) {
  if (part.seconds <= 0) return;
  if (last_ != nullptr && last_->references == 1 && key_of(last_->part) == key_of(part)) {
    last_->part.seconds += part.seconds;
    return;
  }
  constexpr std::uint32_t links_between_compactions = 128;
  last_ = new Link{part, last_, nullptr, 1, last_ == nullptr ? 0 : last_->since_compaction + 1};
  if (last_->since_compaction >= links_between_compactions) compact();
}

void Path::compact() {
  for (Link* link = last_; link != nullptr; link = link->earlier) {
    link->since_compaction = 0;
    while (link->earlier != nullptr && link->earlier->references == 1) {
      Link* const earlier = link->earlier;
      if (earlier->absorbed != nullptr &&
          (link->absorbed == nullptr || earlier->absorbed->size() > link->absorbed->size()))
        std::swap(earlier->absorbed, link->absorbed);
      if (link->absorbed == nullptr) link->absorbed = new Totals;
      link->absorbed->add(*earlier);
      link->earlier = std::exchange(earlier->earlier, nullptr);
      destroy(earlier);
    }
  }
}

std::vector<Path::Part> Path::parts() const {
  Totals totals;
  for (const Link* link = last_; link != nullptr; link = link->earlier) totals.add(*link);
  std::vector<Part> parts;
  parts.reserve(totals.size());
  for (const auto& [key, part] : totals) parts.push_back(part);
  std::ranges::sort(parts, {}, [](const Part& part) { return std::pair(part.begin, key_of(part)); });
  return parts;
}

}  // namespace tutti::diagnosis
