#include "trace/accountant.hpp"

#include <algorithm>
#include <unordered_map>

namespace tutti::trace {

Accountant::Accountant(const Platform& platform, const Placement& placement)
    : platform_(platform), placement_(placement) {
  constexpr Rank most_bins = 64;
  const auto ranks = static_cast<Rank>(placement.size());
  account_.ranks_per_bin = (ranks - 1) / most_bins + 1;
  const std::size_t bins = bin_of(ranks - 1) + 1;
  account_.traffic.assign(bins, std::vector<Bytes>(bins));
  std::unordered_map<HostId, Rank> first;
  for (Rank rank = 0; rank < ranks; ++rank)
    first_on_host_.push_back(first.try_emplace(placement[to_size(rank)], rank).first->second);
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
