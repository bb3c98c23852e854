#include "tune/targets/coverage.hpp"

#include <algorithm>

#include "support/toml_text.hpp"

namespace tutti::tune {

Reach reach_of(std::int64_t value, const std::vector<std::int64_t>& tuned, bool open_ended) {
  Reach reach{0, unbounded};
  if (!open_ended) reach = {std::ranges::min(tuned), std::ranges::max(tuned)};
  for (const std::int64_t other : tuned) {
    const auto middle = static_cast<std::int64_t>(std::sqrt(static_cast<double>(other * value)));
    if (other < value) reach.least = std::max(reach.least, middle + 1);
    if (other > value) reach.most = std::min(reach.most, middle);
  }
  return reach;
}

Condition spanning(const std::string& quantity, Reach reach) {
  if (reach.least == reach.most) return Condition::parse(fmt::format("{} == {}", quantity, reach.least));
  return Condition::within(quantity, reach.least, reach.most);
}

std::vector<RankBlock> rank_blocks(std::span<const Outcome> outcomes, Collective collective, bool open_ended,
                                   std::vector<std::string>& notes) {
  constexpr std::string_view note = "the library's rules cannot tell layouts apart: they follow the fullest nodes";
  std::map<Rank, const Outcome*> by_ranks;
  std::vector<std::int64_t> tuned;
  for (const Outcome& outcome : outcomes) {
    if (outcome.tuning_case.collective != collective) continue;
    const Outcome*& fullest = by_ranks[outcome.tuning_case.job.ranks];
    if (fullest && std::ranges::count(notes, note) == 0) notes.emplace_back(note);
    if (!fullest || fullest->tuning_case.job < outcome.tuning_case.job) fullest = &outcome;
    tuned.push_back(outcome.tuning_case.job.ranks);
  }
  std::vector<RankBlock> blocks;
  blocks.reserve(by_ranks.size());
  for (const auto& [ranks, outcome] : by_ranks) blocks.push_back({reach_of(ranks, tuned, open_ended), outcome});
  return blocks;
}

Bytes bound_as(const Product& lookup, const TuningCase& tuning_case, Bytes up_to) {
  if (up_to == unbounded) return unbounded;
  return lookup.of(regular_shape(tuning_case.collective, Layout::in_blocks(tuning_case.job.ranks, 1), up_to));
}

std::string hash_comments(const ExportSettings& settings) {
  return comment_line(settings.description) + comment_line(settings.command);
}

}  // namespace tutti::tune
