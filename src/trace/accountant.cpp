#include "trace/accountant.hpp"

#include <algorithm>
#include <unordered_map>

namespace tutti::trace {

Accountant::Accountant(const Platform& platform, const Placement& placement)
    : SpanObserver(static_cast<Rank>(placement.size())), platform_(platform), placement_(placement) {
  constexpr Rank most_bins = 64;
  const auto ranks = static_cast<Rank>(placement.size());
  account_.ranks_per_bin = (ranks - 1) / most_bins + 1;
  const std::size_t bins = bin_of(ranks - 1) + 1;
  account_.by_bin.resize(bins);
  account_.traffic.assign(bins, std::vector<Bytes>(bins));
  std::unordered_map<HostId, Rank> first;
  for (Rank rank = 0; rank < ranks; ++rank)
    first_on_host_.push_back(first.try_emplace(placement[to_size(rank)], rank).first->second);
}

void Accountant::on_span(const TimeSpan& span) {
  const auto ranks = static_cast<Rank>(placement_.size());
  const Seconds length = span.end - span.begin;
  auto activity = account_.by_activity.find(span.name);
  if (activity == account_.by_activity.end()) activity = account_.by_activity.emplace(span.name, 0).first;
  activity->second += length / ranks;

  report::RunAccount::TimeShares& bin = account_.by_bin[bin_of(span.rank)];
  Seconds& share = span.activity == TimeSpan::Activity::collective   ? bin.collectives
                   : span.activity == TimeSpan::Activity::other_call ? bin.other_calls
                                                                     : bin.computation;
  share +=
      length / std::min(account_.ranks_per_bin, ranks - span.rank / account_.ranks_per_bin * account_.ranks_per_bin);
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
