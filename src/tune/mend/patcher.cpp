#include "tune/mend/patcher.hpp"

#include <algorithm>

namespace tutti::tune {
namespace {

// What a patch may cost a call that keeps up with the rivals all the same.
constexpr double most_slowdown = 1.5;
constexpr std::size_t most_contenders = 4;
constexpr std::ptrdiff_t most_settings_of_a_contender = 2;
constexpr std::size_t most_misfits_of_a_draft = 16;
constexpr std::size_t losses_to_judge_by = 8;
constexpr std::int64_t finest_steps_of_size = 8;

}  // namespace

Patcher::Patcher(Collective collective, const CollectiveRules& rules, const Region& whole, const Sampler& sampler,
                 Referee& referee, double tolerance)
    : collective_(collective),
      rules_(rules),
      whole_(whole),
      sampler_(sampler),
      referee_(referee),
      allowed_loss_(1 + tolerance),
      comfortable_loss_(1 + tolerance * 2 / 3) {}

Patcher::SpecId Patcher::id_of(const Spec& spec) {
  const SpecId id = to_size(std::ranges::find(specs_, spec) - specs_.begin());
  if (id == specs_.size()) specs_.push_back(spec);
  return id;
}

Seconds Patcher::time(Record& record, SpecId spec, Seconds limit) {
  Sought& known = record.times[spec];
  if (known.seconds == never && known.limit < limit) {
    known = {referee_.time(collective_, record.probe, specs_[spec], limit), limit};
  }
  return known.seconds <= limit ? known.seconds : never;
}

Seconds Patcher::rival_time(Record& record, Seconds limit) {
  Sought& known = record.rival;
  if (known.seconds == never && known.limit < limit) {
    known = {referee_.best_rival(collective_, record.probe, limit), limit};
  }
  return known.seconds;
}

void Patcher::add(const Probe& probe) {
  if (!probed_.insert(probe).second) return;
  Record& record = records_.emplace_back(Record{probe, Region(probe)});
  const auto covers = [&](const Patch& patch) { return patch.region.contains(record.place); };
  const auto last = std::find_if(patches_.rbegin(), patches_.rend(), covers);
  record.now = time(record, id_of(last == patches_.rend() ? Spec() : last->spec), never);
  // Mostly the rivals are far behind, and a lower bound shows it.
  rival_time(record, record.now / comfortable_loss_);
}

// Exact if it is above the comfortable loss.
double Patcher::loss(const Record& record) const {
  return record.rival.seconds == never ? 0 : record.now / record.rival.seconds;
}

Losses Patcher::losses() const {
  Losses losses;
  for (const Record& record : records_) {
    if (loss(record) > allowed_loss_) losses = {losses.count + 1, std::max(losses.worst, loss(record))};
  }
  return losses;
}

bool Patcher::suits(Record& record, SpecId spec) {
  const Seconds seconds = time(record, spec, most_slowdown * record.now);
  if (seconds == never) return false;
  return seconds <= record.now || seconds <= comfortable_loss_ * rival_time(record, seconds / comfortable_loss_);
}

std::vector<Patcher::Record*> Patcher::records_in(const Region& region, const std::optional<Region>& except) {
  std::vector<Record*> inside;
  for (Record& record : records_) {
    if (region.contains(record.place) && !(except && except->contains(record.place))) inside.push_back(&record);
  }
  return inside;
}

// Null if the algorithm suits them all. Those already timed come first, and then the cheap ones.
Patcher::Record* Patcher::first_misfit(std::vector<Record*> records, SpecId spec) {
  std::ranges::sort(records, {},
                    [&](Record* record) { return std::pair(!record->times.contains(spec), record->probe); });
  const auto misfit = std::ranges::find_if_not(records, [&](Record* record) { return suits(*record, spec); });
  return misfit == records.end() ? nullptr : *misfit;
}

// In geometric mean.
double Patcher::slowdown(const std::vector<Record*>& records, SpecId spec) {
  std::vector<double> ratios;
  ratios.reserve(records.size());
  for (Record* record : records) ratios.push_back(time(*record, spec, never) / record->now);
  return geometric_mean(ratios);
}

// The nearest first.
std::vector<Patcher::Record*> Patcher::losses_around(const Record& seed) {
  std::vector<Record*> losing;
  for (Record& record : records_) {
    if (loss(record) > allowed_loss_) losing.push_back(&record);
  }
  std::ranges::stable_sort(losing, {}, [&](const Record* record) { return record->place.distance_to(seed.place); });
  return losing;
}

// Of what the rules and patches pick at this size for any job, and what the rivals pick, those that end this loss and
// do best at the next ones.
std::vector<Patcher::SpecId> Patcher::contenders(Record& seed) {
  std::set<SpecId> field;
  for (const Rule& rule : rules_.rules) {
    const auto entry = std::ranges::lower_bound(rule.entries, seed.probe.bytes, {}, &Entry::up_to);
    if (entry != rule.entries.end() && entry->choice.spec.algorithm) field.insert(id_of(entry->choice.spec));
  }
  for (const Patch& patch : patches_) {
    if (patch.region.contains(patch.region.with_sizes_of(seed.place))) field.insert(id_of(patch.spec));
  }
  for (const Spec& spec : referee_.rivals_choices(collective_, seed.probe)) field.insert(id_of(spec));

  std::vector<std::pair<double, SpecId>> scored;
  std::vector<Record*> nearest = losses_around(seed);
  nearest.resize(std::min(nearest.size(), losses_to_judge_by));
  for (const SpecId spec : field) {
    if (time(seed, spec, comfortable_loss_ * seed.rival.seconds) == never) continue;
    double score = 0;
    for (Record* record : nearest) score += std::min(1.0, time(*record, spec, record->now) / record->now);
    scored.emplace_back(score, spec);
  }
  std::ranges::sort(scored);
  std::vector<SpecId> best;
  const auto algorithm_of = [&](SpecId spec) { return specs_[spec].algorithm; };
  for (const auto& [score, spec] : scored) {
    if (best.size() == most_contenders) break;
    if (std::ranges::count(best, algorithm_of(spec), algorithm_of) < most_settings_of_a_contender) best.push_back(spec);
  }
  return best;
}

// Takes in as many of the losing probes as it can, in their order. Nothing if the algorithm does not suit the start.
std::optional<Patcher::Draft> Patcher::gather_losses(const Region& start, SpecId spec,
                                                     std::span<Record* const> losing) {
  if (first_misfit(records_in(start), spec)) return std::nullopt;
  Draft draft{spec, start};
  std::vector<Record*> misfits;
  for (Record* next : losing) {
    const Region wider = draft.region.joined(next->place);
    const auto is_inside = [&](const Record* record) { return wider.contains(record->place); };
    if (wider == draft.region || std::ranges::any_of(misfits, is_inside)) continue;
    if (Record* misfit = suits(*next, spec) ? first_misfit(records_in(wider, draft.region), spec) : next) {
      misfits.push_back(misfit);
      if (misfits.size() == most_misfits_of_a_draft) break;
    } else if (slowdown(records_in(wider), spec) <= 1) {
      draft.region = wider;
    }
  }
  return draft;
}

// The one that ends the most losses, and holds at its corners.
std::optional<Patcher::Draft> Patcher::best_draft(Record& seed) {
  // Where counts are private, a rule cannot see the size.
  const Region start = has_private_counts(collective_) ? seed.place.with_sizes_of(whole_) : seed.place;
  const std::vector<SpecId> field = contenders(seed);
  for (;;) {
    const std::vector<Record*> losing = losses_around(seed);
    std::optional<Draft> best;
    std::ptrdiff_t most_ended = 0;
    for (const SpecId spec : field) {
      const std::optional<Draft> draft = gather_losses(start, spec, losing);
      const auto ended = std::ranges::count_if(losing, [&](Record* record) {
        return draft && draft->region.contains(record->place) &&
               time(*record, spec, record->now) <= allowed_loss_ * record->rival.seconds;
      });
      if (ended > most_ended) std::tie(best, most_ended) = std::pair(draft, ended);
    }
    if (!best) return best;
    for (const Probe& corner : sampler_.corners(best->region, {})) add(corner);
    if (!first_misfit(records_in(best->region), best->spec)) return best;
  }
}

// A loss seldom ends at the probes that showed it. Each side moves out until the rules beyond it are comfortable or
// the algorithm stops being of use, in steps that get shorter near that point.
void Patcher::stretch(Draft& draft) {
  struct Move {
    Side side;
    std::int64_t steps;
  };
  using enum Trait;
  std::deque<Move> moves;
  for (const auto& [trait, steps] :
       {std::pair(bytes, 1), {ranks, 4}, {full_nodes, 1}, {power_of_two, 1}, {ranks_per_node, 8}, {several_nodes, 1}}) {
    for (const bool is_upper : {false, true}) moves.push_back({{trait, is_upper}, steps});
  }
  for (; !moves.empty(); moves.pop_front()) {
    const auto [side, steps] = moves.front();
    const std::optional<Region> wider = draft.region.stretched(side, steps, whole_);
    if (!wider) continue;
    const auto suits_all = [&] { return !first_misfit(records_in(*wider, draft.region), draft.spec); };
    if (suits_all()) {
      for (const Probe& corner : sampler_.corners(*wider, draft.region)) add(corner);
    }
    if (!suits_all()) {
      const std::int64_t finest = side.trait == bytes ? finest_steps_of_size : draft.region[side.trait].most;
      if (steps < finest) moves.push_back({side, 2 * steps});
      continue;
    }
    const std::vector<Record*> gained = records_in(*wider, draft.region);
    const auto is_uneasy = [&](const Record* record) { return loss(*record) > comfortable_loss_; };
    const bool adds_no_job = side.trait == ranks && wider->jobs() == draft.region.jobs();
    const bool goes_on = adds_no_job || std::ranges::any_of(gained, is_uneasy);
    if (goes_on || slowdown(gained, draft.spec) <= 1) draft.region = *wider;
    if (goes_on) moves.push_back({side, steps});
  }
}

bool Patcher::patch_worst() {
  const auto urgency = [&](const Record& record) { return record.was_tried ? 0 : loss(record); };
  const auto worst = std::ranges::max_element(records_, {}, urgency);
  if (worst == records_.end() || urgency(*worst) <= allowed_loss_) return false;
  Record& seed = *worst;
  seed.was_tried = true;
  std::optional<Draft> draft = best_draft(seed);
  if (!draft) return true;
  stretch(*draft);
  for (Record* record : records_in(draft->region)) record->now = time(*record, draft->spec, never);
  std::erase_if(patches_, [&](const Patch& patch) { return draft->region.contains(patch.region); });
  patches_.push_back({draft->region, specs_[draft->spec]});
  for (const Probe& probe : sampler_.scattered_over(draft->region.surroundings(whole_))) add(probe);
  return true;
}

}  // namespace tutti::tune
