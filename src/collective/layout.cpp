#include "collective/layout.hpp"

#include <unordered_map>

namespace tutti::inline collective {

NodeTable::NodeTable(std::span<const std::int32_t> host_of_rank) : members_(host_of_rank.size()), ranks_before_{0} {
  const auto size = static_cast<Rank>(host_of_rank.size());
  std::unordered_map<std::int32_t, Node> node_of_host;
  std::vector<Rank> ranks_on;
  for (Rank rank = 0; rank < size; ++rank) {
    const auto [entry, is_new] =
        node_of_host.try_emplace(host_of_rank[to_size(rank)], static_cast<Node>(ranks_on.size()));
    const Node node = entry->second;
    if (is_new) {
      leaders_.push_back(rank);
      ranks_on.push_back(0);
    }
    blocked_ = blocked_ && (is_new || node_of_.back() == node);
    node_of_.push_back(node);
    position_of_.push_back(ranks_on[to_size(node)]++);
  }
  for (const Rank count : ranks_on) ranks_before_.push_back(ranks_before_.back() + count);
  for (Rank rank = 0; rank < size; ++rank) {
    members_[to_size(ranks_before_[to_size(node_of_[to_size(rank)])] + position_of_[to_size(rank)])] = rank;
  }

  const Rank most = *std::ranges::max_element(ranks_on);
  const bool arithmetic =
      blocked_ && std::all_of(ranks_on.begin(), ranks_on.end() - 1, [&](Rank n) { return n == most; });
  layout_ = Layout(size, most, arithmetic ? nullptr : this);
}

}  // namespace tutti::inline collective
