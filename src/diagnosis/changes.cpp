#include "diagnosis/changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "platform/overrides.hpp"
#include "sim/pool.hpp"
#include "sim/predict.hpp"
#include "support/error.hpp"

namespace tutti::diagnosis {
namespace {

constexpr std::size_t most_of_one_kind = 2;
constexpr double least_promise = 0.005;  // of the run's time

// As --algorithm does.
class ForcingSelector final : public Selector {
 public:
  ForcingSelector(const Selector& base, Spec forced) : base_(base), forced_(std::move(forced)) {}

  Decision decide(const Shape& shape, const Spec& wanted) const override {
    const bool applies =
        wanted.is_auto() && shape.scope == Scope::call && shape.collective == forced_.algorithm->collective;
    return base_.decide(shape, applies ? forced_ : wanted);
  }

 private:
  const Selector& base_;
  Spec forced_;
};

class ChangeFinder {
 public:
  ChangeFinder(const Setting& setting, const report::Profile& profile)
      : setting_(setting),
        profile_(profile),
        diagnosis_(profile.diagnosis.value()),
        path_(report::path_by_site(diagnosis_)) {
    for (const report::TimeSplit& time : path_) transferring_ += time.transferring;
    for (const HostId host : setting.cluster.placement) {
      if (ranks_on_[host]++ == 0) hosts_.push_back(host);
    }
  }

  // The critical path shows an imbalance as more computation than the mean rank has.
  void add_balancing(const Analyst& analyst) {
    const auto excess = [&](std::size_t site) { return path_[site].computing - diagnosis_.sites[site].time.computing; };
    std::vector<std::size_t> sites(path_.size());
    std::iota(sites.begin(), sites.end(), 0);
    std::ranges::stable_sort(sites, std::greater(), excess);
    sites.resize(std::min(sites.size(), most_of_one_kind));
    for (const std::size_t site : sites) {
      const report::SiteTime& row = diagnosis_.sites[site];
      add(excess(site),
          {.description = "balance the work before " + row.place.text(), .balanced = analyst.sites_of(row)});
    }
  }

  void add_networks() {
    const LinkScale given = parse_overrides(setting_.request.overrides).scale;
    ClusterRequest nearer = setting_.request;
    ClusterRequest wider = setting_.request;
    nearer.scale.latency /= 2;
    wider.scale.bandwidth *= 2;
    add_cluster(transferring_ / 2, "half the latency", fmt::format("--set scale.latency={}", given.latency / 2),
                nearer);
    add_cluster(transferring_ / 2, "twice the bandwidth", fmt::format("--set scale.bandwidth={}", given.bandwidth * 2),
                wider);
  }

  void add_placements() {
    ClusterRequest request = setting_.request;
    const Rank per_node = ranks_on_.at(hosts_.front());
    if (per_node == 1 || has_spawned()) return;
    if (hosts_.size() > 1) {
      const bool deals = request.map_by == MapBy::core;
      request.map_by = deals ? MapBy::node : MapBy::core;
      add_cluster(transferring_ / 4, deals ? "ranks go to the nodes in turn" : "ranks fill the nodes in blocks",
                  deals ? "--map-by node" : "--map-by core", request);
    }
    if (!request.hostfile.empty()) return;
    request = setting_.request;
    request.ranks_per_node = (per_node + 1) / 2;
    add_cluster(transferring_ / 4, "fewer ranks on each of more nodes", fmt::format("--ppn {}", request.ranks_per_node),
                request);
  }

  void add_algorithms(std::int64_t most_messages) {
    std::vector<report::CallGroup> groups = profile_.groups;
    std::ranges::stable_sort(groups, std::greater(), &report::CallGroup::rank_seconds);
    const auto promise_of = [&](const report::CallGroup& group) {
      return std::min(transferring_, group.rank_seconds / profile_.ranks) / 2;
    };
    if (!groups.empty() && setting_.load_own_selector && is_promising(promise_of(groups[0]))) {
      add(promise_of(groups[0]),
          {"Tutti's choice of algorithms", "--selector tutti", {}, setting_.load_own_selector()});
    }
    std::vector<Collective> searched;
    for (const report::CallGroup& group : groups) {
      if (searched.size() == most_of_one_kind || !is_promising(promise_of(group))) break;
      if (group.ranks == 1 || std::ranges::count(searched, group.collective) > 0) continue;
      searched.push_back(group.collective);
      const Spec faster = faster_algorithm(group, most_messages / std::int64_t{most_of_one_kind});
      if (faster.is_auto()) continue;
      const std::string_view name = name_of(group.collective);
      add(promise_of(group), {fmt::format("another algorithm for {}", name),
                              fmt::format("--algorithm {}={}", name, faster.text()),
                              {},
                              std::make_unique<ForcingSelector>(setting_.selector, faster)});
    }
  }

  std::vector<Change> take() {
    std::vector<Change> changes;
    changes.reserve(changes_.size());
    for (auto& [promise, change] : changes_) changes.push_back(std::move(change));
    return changes;
  }

 private:
  bool has_spawned() const { return setting_.launched < profile_.ranks; }
  bool is_promising(Seconds promise) const { return promise > least_promise * diagnosis_.seconds; }

  // `promise` only decides which changes are tried first.
  void add(Seconds promise, Change change) {
    if (is_promising(promise)) changes_.emplace(promise, std::move(change));
  }

  void add_cluster(Seconds promise, std::string description, std::string option, ClusterRequest request) try {
    if (!is_promising(promise)) return;
    request.ranks = setting_.launched;
    Cluster cluster = load_cluster(request);
    // Without a number of ranks, the run had one on each host, or as many as it was told to.
    if (request.scale != setting_.request.scale) cluster.placement = setting_.cluster.placement;
    const bool is_moved = cluster.placement != setting_.cluster.placement;
    if (is_moved ? computes_alike(cluster) : request.scale != setting_.request.scale)
      add(promise, {std::move(description), std::move(option), std::move(cluster)});
  } catch (const InputError&) {
    return;  // the platform has no room for it
  }

  // A replay takes the time of computation as it was.
  bool computes_alike(const Cluster& other) const {
    std::map<HostId, Rank> ranks_on;
    for (const HostId host : other.placement) ++ranks_on[host];
    for (std::size_t rank = 0; rank < other.placement.size(); ++rank) {
      const Host before = setting_.cluster.platform->host(setting_.cluster.placement[rank]);
      const Host after = other.platform->host(other.placement[rank]);
      if (before.flops_per_second != after.flops_per_second || ranks_on[other.placement[rank]] > after.cores ||
          ranks_on_.at(setting_.cluster.placement[rank]) > before.cores)
        return false;
    }
    return true;
  }

  // The catalogue's fastest for such a call by itself, or `auto` if that is the one that ran.
  Spec faster_algorithm(const report::CallGroup& group, std::int64_t most_messages) const {
    Placement placement = setting_.cluster.placement;
    if (group.ranks < profile_.ranks) {
      placement.resize(to_size(group.ranks));
      for (std::size_t rank = 0; rank < placement.size(); ++rank)
        placement[rank] = hosts_[rank / to_size(group.ranks_per_node) % hosts_.size()];
    }
    const NodeTable nodes(placement);
    const Shape shape = regular_shape(group.collective, nodes.layout(), group.mean_bytes());
    const std::span<const Algorithm> algorithms = algorithms_of(group.collective);
    const auto time = [&](const Plan& plan, Seconds limit) {
      try {
        const PredictOptions options{.limit = limit, .most_messages = most_messages / 4};
        const Prediction prediction = predict(*setting_.cluster.platform, placement, plan, group.mean_bytes(), options);
        most_messages -= prediction.messages + group.ranks;
        return prediction.seconds;
      } catch (const TooManyMessages&) {
        return never;
      }
    };
    if (most_messages < 4 * std::int64_t{group.ranks}) return {};
    Seconds least = 0.98 * time(Plan(setting_.selector, shape), never);
    Spec fastest;
    for (const Algorithm& algorithm : algorithms) {
      if (least == never || most_messages < 4 * std::int64_t{group.ranks}) break;
      const Plan plan(setting_.selector, shape, Spec(algorithm));
      if (!plan.decision().fallbacks.empty()) continue;
      if (const Seconds seconds = time(plan, least); seconds < least) least = seconds, fastest = Spec(algorithm);
    }
    return fastest;
  }

  const Setting& setting_;
  const report::Profile& profile_;
  const report::Diagnosis& diagnosis_;
  std::vector<report::TimeSplit> path_;
  Seconds transferring_ = 0;  // on the critical path
  std::vector<HostId> hosts_;
  std::map<HostId, Rank> ranks_on_;
  std::multimap<Seconds, Change, std::greater<>> changes_;  // by promise
};

}  // namespace

std::vector<Change> promising_changes(const Setting& setting, const report::Profile& profile, const Analyst& analyst,
                                      std::int64_t most_messages) {
  ChangeFinder finder(setting, profile);
  finder.add_balancing(analyst);
  finder.add_networks();
  if (!setting.is_automatic) {
    finder.add_algorithms(most_messages);
    finder.add_placements();
  }
  return finder.take();
}

}  // namespace tutti::diagnosis
