#include "world/failure.hpp"

namespace tutti::world {

void report_stray_write(protocol::ProcessId process) {
  const std::string who = process == protocol::any_source ? "a rank" : fmt::format("rank {}", world_rank_of(process));
  throw RunFailure(who + " overwrote the memory of its MPI library; look for a stray write in it");
}

std::string name_ranks(const std::vector<Rank>& ranks) {
  constexpr int most_runs = 6;
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  std::size_t first = 0;
  for (int run = 0; run < most_runs && first < ranks.size(); ++run) {
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", run > 0 ? ", " : "", ranks[first]);
    if (last > first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return first < ranks.size() ? fmt::format("{} and {} more", text, ranks.size() - first) : text;
}

void Warnings::add(Rank rank, const std::string& text) {
  constexpr std::size_t most_texts = 12;
  if (ranks_by_text_.size() < most_texts || ranks_by_text_.contains(text)) {
    ranks_by_text_[text].insert(rank);
  } else {
    ++left_out_;
  }
}

void Warnings::announce(Rank rank, const std::string& text) {
  if (announced_.insert(text).second) fmt::print(stderr, "tutti: note: rank {}: {}\n", rank, text);
}

std::vector<std::string> Warnings::lines() const {
  std::vector<std::string> lines;
  lines.reserve(ranks_by_text_.size() + 1);
  for (const auto& [text, ranks] : ranks_by_text_)
    lines.push_back(fmt::format("{}: {}", name_ranks({ranks.begin(), ranks.end()}), text));
  if (left_out_ > 0) lines.push_back(fmt::format("and {} more", left_out_));
  return lines;
}

}  // namespace tutti::world
