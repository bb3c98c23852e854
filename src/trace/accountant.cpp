#include "trace/accountant.hpp"

#include <algorithm>

namespace tutti::trace {

Accountant::Accountant(const Platform& platform, const Placement& placement)
    : platform_(platform), placement_(placement) {
  account_.ranks_per_bin = 1;
  add_ranks();
}

void Accountant::add_ranks() {
  constexpr Rank most_bins = 64;
  const auto ranks = static_cast<Rank>(placement_.size());
  const Rank merged = static_cast<Rank>(bin_of(ranks - 1)) / most_bins + 1;  // of the old bins, into each new one
  account_.ranks_per_bin *= merged;
  const std::size_t bins = bin_of(ranks - 1) + 1;
  const auto old = std::exchange(account_.traffic, std::vector(bins, std::vector<Bytes>(bins)));
  for (std::size_t from = 0; from < old.size(); ++from) {
    for (std::size_t to = 0; to < old.size(); ++to)
      account_.traffic[from / to_size(merged)][to / to_size(merged)] += old[from][to];
  }
  for (auto rank = static_cast<Rank>(first_on_host_.size()); rank < ranks; ++rank)
    first_on_host_.push_back(first_ranks_.try_emplace(placement_[to_size(rank)], rank).first->second);
}

void Accountant::on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds arrived) {
  ++account_.messages;
  account_.traffic[bin_of(from)][bin_of(to)] += payload;
  between_hosts_.on_message(first_on_host_[to_size(from)], first_on_host_[to_size(to)], payload, sent, arrived);
}

report::RunAccount Accountant::finish() {
  constexpr std::size_t most_links = 12;
  for (const Traffic::LinkLoad& load : between_hosts_.link_loads(platform_, placement_)) {
    if (account_.busiest_links.size() == most_links) break;
    account_.busiest_links.push_back({platform_.link_name(load.link), load.bytes, load.busy});
  }
  return std::move(account_);
}

}  // namespace tutti::trace
