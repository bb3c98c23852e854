#include "tune/mend/sampler.hpp"

#include <algorithm>
#include <bit>

#include "select/thresholds.hpp"
#include "tune/timer.hpp"

namespace tutti::tune {
namespace {

// Both in messages: what the survey may spend on a size at a job of weight 1, and what a closer look may.
constexpr double survey_allowance = 1300;
constexpr double closer_allowance = 5000;
constexpr double fewest_probes_of_a_job = 4;
constexpr double favour_of_a_first_corner = 30;
constexpr int scattered_probes = 64;

Bytes size_between(Reach sizes, double way) {
  constexpr Bytes element = 4;
  const auto least = static_cast<double>(std::max<Bytes>(sizes.least, 1));
  const Bytes bytes = std::llround(least * std::pow(static_cast<double>(sizes.most) / least, way));
  return std::clamp(bytes < 8 * element ? bytes : bytes / element * element, sizes.least, sizes.most);
}

}  // namespace

// Every doubling of the ranks counts alike. Within it, the jobs that people run most count most.
double Sampler::weight(const Job& job) const {
  constexpr double favour = 4;
  const auto [ranks, per_node] = job;
  const bool has_full_nodes = ranks % per_node == 0;
  double weight = 1.0 / ranks;
  if (usual_.contains(per_node)) weight *= favour;
  if (per_node == *usual_.rbegin() || per_node == ranks) weight *= has_full_nodes ? favour * favour : favour;
  if (has_full_nodes) weight *= per_node;
  return std::has_single_bit(to_size(ranks)) ? 2 * weight : weight;
}

// Roughly the messages of a good algorithm.
double Sampler::cost(const Probe& probe) const {
  using enum Collective;
  constexpr double of_any_call = 100;
  const double ranks = probe.job.ranks;
  const double segments = std::min(static_cast<double>(probe.bytes) / (8 * KiB), 64.0);
  const double rounds = std::log2(ranks);
  const auto per_rank = [&] {
    switch (regular_form(collective_)) {
      case alltoall:
        return 2 * ranks;
      case allgather:
      case reduce_scatter:
        return 2 * rounds + 2 * ranks * std::min(16 * segments, 1.0);
      case allreduce:
        return 4 * rounds + 4 * segments + 2 * ranks * std::min(segments / 4, 1.0);
      case scan:
      case exscan:
        return 2 * rounds + segments;
      case bcast:
      case reduce:
        return 2 + 2 * segments;
      default:
        return 2.0;
    }
  };
  return of_any_call + ranks * per_rank();
}

// From 0 to 1, by SplitMix64's mixing function.
double Sampler::draw(std::initializer_list<std::int64_t> key) const {
  std::uint64_t bits = index_of(regular_form(collective_));
  for (const std::int64_t part : key) {
    bits += 0x9e3779b97f4a7c15 + (static_cast<std::uint64_t>(part) << 8);
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
  }
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

bool Sampler::can_afford(const Probe& probe, double favour) const {
  return draw({probe.bytes, probe.job.ranks, probe.job.ranks_per_node, 0}) * cost(probe) <
         effort_ * favour * closer_allowance;
}

// Two sizes in each doubling, and other ones for each job.
std::vector<Bytes> Sampler::ladder(const Job& job) const {
  const Reach sizes = whole_[Trait::bytes];
  const double rungs = std::ceil(2 * log_distance(sizes.least, sizes.most));
  const double shift = draw({job.ranks, job.ranks_per_node});
  std::vector<Bytes> ladder = {sizes.least, sizes.most};
  for (int rung = 0; rung < rungs; ++rung) ladder.push_back(size_between(sizes, (rung + shift) / rungs));
  return ladder;
}

std::set<Bytes> Sampler::thresholds(const Job& job, std::span<const Layers* const> selectors) const {
  const Shape shape = regular_shape(collective_, Layout::in_blocks(job.ranks, job.ranks_per_node), 4);
  const Bytes element = shape.element_bytes;
  const Count blocks = shape.bytes() / 4;
  std::set<Bytes> sizes;
  for (const Layers* layers : selectors) {
    for (const Count count : count_thresholds(*layers, shape)) {
      sizes.insert({count / blocks * element, (count / blocks + 1) * element});
    }
  }
  std::erase_if(sizes, [&](Bytes bytes) { return !whole_.contains(Region({job, bytes})); });
  return sizes;
}

std::vector<Probe> Sampler::survey(std::span<const Layers* const> selectors) const {
  std::vector<Probe> probes;
  for (const Job& job : whole_.jobs()) {
    const auto chance_of = [&](Bytes bytes) { return effort_ * survey_allowance * weight(job) / cost({job, bytes}); };
    const std::vector<Bytes> rungs = ladder(job);
    // A job has a cost of its own, so where probes are sparse, they are gathered on fewer jobs.
    double expected = 0;
    for (const Bytes bytes : rungs) expected += chance_of(bytes);
    const double chance_of_job = std::min(1.0, expected / fewest_probes_of_a_job);
    if (draw({job.ranks_per_node, job.ranks, 0}) >= chance_of_job) continue;
    std::set<Bytes> sizes = thresholds(job, selectors);
    sizes.insert(rungs.begin(), rungs.end());
    for (const Bytes bytes : sizes) {
      if (draw({job.ranks, job.ranks_per_node, bytes}) * chance_of_job < chance_of(bytes)) {
        probes.push_back({job, bytes});
      }
    }
  }
  return probes;
}

std::vector<Probe> Sampler::corners(const Region& region, const std::optional<Region>& known) const {
  std::map<std::array<std::int64_t, 3>, std::vector<Job>> by_kind;
  for (const Job& job : region.jobs()) {
    const Region one({job, 0});
    by_kind[{one[Trait::several_nodes].least, one[Trait::full_nodes].least, one[Trait::power_of_two].least}].push_back(
        job);
  }
  std::set<Job> extremes;
  for (const auto& [kind, jobs] : by_kind) {
    for (const Rank per_node : {jobs.front().ranks_per_node, jobs.back().ranks_per_node}) {
      const auto alike = std::ranges::equal_range(jobs, per_node, {}, &Job::ranks_per_node);
      extremes.insert({alike.front(), alike.back()});
    }
  }
  std::vector<Probe> probes;
  for (const Job& job : extremes) {
    for (const Bytes bytes : std::set{region[Trait::bytes].least, region[Trait::bytes].most}) {
      const bool is_new = !known || !known->contains(Region({job, bytes}));
      if (is_new && can_afford({job, bytes}, probes.empty() ? favour_of_a_first_corner : 1)) {
        probes.push_back({job, bytes});
      }
    }
  }
  return probes;
}

std::vector<Probe> Sampler::scattered_over(const Region& region) const {
  const std::vector<Job> jobs = region.jobs();
  std::vector<double> weight_so_far;
  weight_so_far.reserve(jobs.size());
  double total = 0;
  for (const Job& job : jobs) weight_so_far.push_back(total += weight(job));
  const Reach sizes = region[Trait::bytes];
  std::vector<Probe> probes;
  for (int i = 0; i < scattered_probes; ++i) {
    const auto next = [&](int use) { return draw({use, i, sizes.least, sizes.most, std::ssize(jobs)}); };
    const Job& job = jobs[to_size(std::ranges::lower_bound(weight_so_far, next(0) * total) - weight_so_far.begin())];
    const Probe probe{job, size_between(sizes, next(1))};
    if (can_afford(probe)) probes.push_back(probe);
  }
  return probes;
}

}  // namespace tutti::tune
