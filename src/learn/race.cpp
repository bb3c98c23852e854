#include "learn/race.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

namespace tutti::learn {
namespace {

constexpr std::size_t heat_rounds = 2;
constexpr std::size_t semifinal_rounds = 3;
constexpr std::size_t most_semifinalists = 3;
constexpr double within_reach = 1.25;  // of the best time in the heats
constexpr double least_gain = 1.05;

// The Mann-Whitney test: of all pairs of a challenger's time and the library's, the most that the challenger may lose,
// after each round of the final. An equal challenger passes each bound with a chance of under 1%. The last lets
// it have one interrupted call.
constexpr std::array<std::ptrdiff_t, 8> most_lost_pairs = {-1, -1, -1, -1, 0, 2, 4, 9};

Seconds median_of(std::span<const Seconds> times) {
  std::vector<Seconds> sorted(times.begin(), times.end());
  std::ranges::sort(sorted);
  return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
}

}  // namespace

Race::Race(std::size_t challengers) : times_(challengers + 1) {
  std::vector<Entrant> everyone(times_.size());
  std::iota(everyone.begin(), everyone.end(), library);
  if (challengers > 0) begin(Stage::heats, std::move(everyone));
}

void Race::record(Seconds seconds) {
  times_[next()].push_back(seconds);
  round_.pop_back();
  if (!round_.empty()) return;
  switch (stage_) {
    case Stage::heats:
      return rounds_ < heat_rounds ? begin_round() : end_heats();
    case Stage::semifinal:
      return rounds_ < semifinal_rounds ? begin_round() : end_semifinal();
    case Stage::final:
      return judge_final();
  }
}

Seconds Race::typical_time(Entrant entrant) const { return median_of(std::span(times_[entrant]).subspan(1)); }

Seconds Race::best_time(Entrant entrant) const { return std::ranges::min(times_[entrant]); }

void Race::begin(Stage stage, std::vector<Entrant> field) {
  stage_ = stage;
  field_ = std::move(field);
  rounds_ = 0;
  begin_round();
}

// In random order, so that no rhythm of the program favours one entrant.
void Race::begin_round() {
  ++rounds_;
  round_ = field_;
  std::ranges::shuffle(round_, random_);
}

void Race::end_heats() {
  const auto best = [&](Entrant entrant) { return best_time(entrant); };
  std::vector<Entrant> leaders = field_;
  std::ranges::stable_sort(leaders, {}, best);
  const Seconds limit = std::min(within_reach * best(leaders.front()), least_gain * best(library));
  std::erase_if(leaders, [&](Entrant entrant) { return entrant == library || best(entrant) > limit; });
  leaders.resize(std::min(leaders.size(), most_semifinalists));
  if (leaders.size() == 1) begin(Stage::final, {library, leaders.front()});
  if (leaders.size() > 1) begin(Stage::semifinal, std::move(leaders));
}

void Race::end_semifinal() {
  begin(Stage::final, {library, std::ranges::min(field_, {}, [&](Entrant entrant) { return typical_time(entrant); })});
}

void Race::judge_final() {
  const Entrant challenger = field_.back();
  const std::span<const Seconds> ours = std::span(times_[challenger]).last(rounds_);
  const std::span<const Seconds> theirs = std::span(times_[library]).last(rounds_);
  std::ptrdiff_t lost_pairs = 0;
  for (const Seconds time : ours) {
    lost_pairs += std::ranges::count_if(theirs, [&](Seconds other) { return other <= time; });
  }
  if (lost_pairs <= most_lost_pairs.at(rounds_ - 1) && least_gain * median_of(ours) <= median_of(theirs)) {
    winner_ = challenger;
  } else if (rounds_ < most_lost_pairs.size() && lost_pairs <= most_lost_pairs.back()) {
    begin_round();
  }
}

}  // namespace tutti::learn
