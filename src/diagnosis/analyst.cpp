#include "diagnosis/analyst.hpp"

#include <algorithm>
#include <map>

namespace tutti::diagnosis {
namespace {

using report::Activity;
using world::Kind;

// Events that are closer than this may have happened together.
constexpr Seconds same_instant = 2e-9;

Seconds sum_of(const protocol::Interval& interval) { return interval.computed + interval.slept + interval.polled; }

}  // namespace

Analyst::Analyst(Rank ranks, const CallCosts& costs, Sampler* sampler)
    : costs_(costs), sampler_(sampler), dependencies_(ranks, costs), blame_(ranks), tracks_(to_size(ranks)) {}

Analyst::SiteTotals& Analyst::totals_of(const world::Posted& command) {
  if (command.call_site->number >= sites_.size()) sites_.resize(command.call_site->number + 1);
  SiteTotals& totals = sites_[command.call_site->number];
  if (totals.site == nullptr) {
    const std::string_view name = command.call_name;
    totals = {command.call_site, name.starts_with("MPI") && name != "MPI_Wtime", name.starts_with("MPI_Test")};
  }
  return totals;
}

void Analyst::book(Rank rank, SiteId site, const report::TimeSplit& time) {
  tracks_[to_size(rank)].time += time;
  sites_[site].time += time;
}

// For time that depended on no other rank, and ends where the rank has got to.
void Analyst::advance(Rank rank, SiteId site, Seconds computing, Seconds transferring) {
  Track& track = tracks_[to_size(rank)];
  const Seconds between = track.reached - transferring;
  if (computing > 0) track.path.extend({rank, site, Activity::computing, between - computing, computing});
  if (transferring > 0) track.path.extend({rank, site, Activity::transferring, between, transferring});
}

Arrival Analyst::arrival_of(Rank rank, Seconds waited_when_level) const {
  const Track& track = tracks_[to_size(rank)];
  return {rank, track.site, track.reached, blame_.waited(rank), waited_when_level, track.path};
}

// Takes the whole interval.
void Analyst::add_to_polling(Track& track, protocol::Interval& interval) const {
  Stall& stall = track.stall;
  // A loop that only polls reports far more often than this. Anything longer was work that watched the clock.
  const Seconds elapsed = track.reached - stall.begin;
  const Seconds longest = 10e-6 + 2 * costs_.test_seconds + std::min(elapsed / 32, 250e-6 + elapsed / 256);
  (interval.polled <= longest ? stall.in_mpi : stall.computed) += interval.polled;
  const bool is_tight = interval.computed <= 10 * interval.polled;
  (is_tight ? stall.idled : stall.computed) += interval.computed;
  stall.idled += interval.slept;
  track.reached += sum_of(std::exchange(interval, {}));
}

void Analyst::on_command(const world::Posted& command) {
  const Rank rank = command.rank();
  const Kind kind = command.kind;
  const SiteId site = command.call_site->number;
  Track& track = tracks_[to_size(rank)];
  if (kind == Kind::thread) return void(track.has_threads = true);
  Stall& stall = track.stall;
  SiteTotals& totals = totals_of(command);
  totals.calls += command.calls_entered;

  track.is_blocked = blocks(kind);
  track.is_outside_mpi = std::exchange(track.awaits_core, kind == Kind::compute) || track.awaits_core ||
                         !totals.is_mpi || (kind == Kind::wait && command.wait.is_computing);
  const bool is_poll = (kind == Kind::wait && command.wait.is_idle && command.wait.has_polled) ||
                       (kind == Kind::probe && !command.message.is_blocking);
  // Threads share one wait, which goes by the call of the first.
  const bool shares_wait =
      track.has_threads && (kind == Kind::collect || (kind == Kind::wait && track.collected.empty()));
  const bool is_same_call =
      (shares_wait || (command.calls_entered == 0 && site == track.site)) && command.before.computed == 0;
  const bool goes_on_polling = stall.is_polling && track.collected.empty() &&
                               (is_poll || track.is_outside_mpi || (kind == Kind::collect && totals.is_test));
  const bool goes_on = goes_on_polling || (stall.is_open && is_same_call && !starts_operation(kind) &&
                                           kind != Kind::finalize && !track.is_outside_mpi);

  protocol::Interval before = command.before;
  if (goes_on_polling) add_to_polling(track, before);
  if (!goes_on && stall.is_open) settle(rank);
  const Seconds gap = std::max(0.0, command.time - track.reached);
  track.reached += gap;
  if (track.is_outside_mpi) {
    (goes_on ? stall.computed : track.work) += gap;
    return;
  }

  track.site = site;
  if (goes_on) {
    stall.in_mpi += gap;
    if (sampler_ != nullptr && kind != Kind::collect && !is_poll) sampler_->on_overhead(rank, gap);
  } else {
    if (is_poll) before.polled -= std::min(before.polled, costs_.test_seconds);
    const Seconds overhead = gap - std::min(gap, sum_of(before));
    const Seconds work = std::exchange(track.work, 0) + (gap - overhead);
    book(rank, site, {work, overhead});
    advance(rank, site, work, overhead);
    if (sampler_ != nullptr && (!is_same_call || work > 0)) sampler_->on_call(rank, site, work, command.time);
    if (sampler_ != nullptr && kind != Kind::collect) sampler_->on_overhead(rank, overhead);
    if (kind == Kind::wait || kind == Kind::collect || is_poll) stall = {true, is_poll, false, site, track.reached};
  }
  stall.site = site;
  stall.has_blocked = stall.has_blocked || (kind == Kind::wait && !is_poll);
  track.has_finalized = kind == Kind::finalize;
  if (kind == Kind::collect) track.collected.push_back(command.operation);
  if (starts_operation(kind)) {
    dependencies_.on_post(command,
                          arrival_of(rank, kind == Kind::collective ? blame_.waited_when_level(rank, command.context)
                                                                    : blame_.waited_when_level(rank)));
  }
  if (sampler_ != nullptr) sampler_->on_command(command);
}

void Analyst::on_resume(const world::Posted& wait, Seconds clock) {
  Track& track = tracks_[to_size(wait.rank())];
  if (track.has_finalized) return void(track.left = has_spawned_ ? clock : never);
  const Seconds passed = std::max(0.0, clock - track.reached);
  track.reached += passed;
  track.is_blocked = false;
  (!track.stall.is_open ? track.work : track.is_outside_mpi ? track.stall.computed : track.stall.in_mpi) += passed;
}

void Analyst::on_spawn(const world::Posted& spawn, const world::Job& job, Seconds now) {
  const Track started{
      .began = now, .reached = now, .site = spawn.call_site->number, .path = tracks_[to_size(spawn.rank())].path};
  tracks_.resize(to_size(job.end()), started);
  has_spawned_ = true;
  dependencies_.grow_to(job.end());
  blame_.grow_to(job.end());
  if (sampler_ != nullptr) sampler_->grow_to(job.end());
}

void Analyst::on_match(const world::Posted& receive, world::OperationId send, Seconds /*now*/) {
  dependencies_.on_match(receive, send);
  if (sampler_ != nullptr) sampler_->on_match(receive, send);
}

void Analyst::on_complete(const world::Posted& command, const protocol::Result& result, Seconds now) {
  if (command.request == protocol::no_request || command.kind == Kind::compute || !totals_of(command).is_mpi) return;
  Dependency dependency = dependencies_.on_complete(command, result, now);
  if (result.ending == protocol::Ending::nothing_found) return;
  Track& track = tracks_[to_size(command.rank())];
  if (track.stall.is_open) {
    track.completed.push_back(std::move(dependency));
  } else if (dependency.partner.time >= track.last_wait_ended) {
    blame_.level(dependency, blame_.waited(command.rank()));
  }
}

void Analyst::on_entry(const world::CallArguments& own, const world::CollectiveRun& call) {
  dependencies_.on_entry(own, call);
  if (sampler_ != nullptr) sampler_->on_entry(own, call);
}

void Analyst::on_exit(const world::CallArguments& /*own*/, const world::CollectiveRun& call, Seconds /*now*/) {
  dependencies_.on_exit(call);
  if (sampler_ != nullptr) sampler_->on_exit(call);
}

void Analyst::on_message(Rank from, Rank to, Bytes payload, Seconds sent, Seconds /*arrived*/) {
  dependencies_.on_message(from, to, payload, sent);
}

// The stall was waiting until the last partner came, and transferring from then on.
void Analyst::settle(Rank rank) {
  Track& track = tracks_[to_size(rank)];
  const Stall stall = std::exchange(track.stall, {});
  const Seconds length = track.reached - stall.begin;
  if (track.collected.size() > 1) std::ranges::sort(track.collected);
  const Dependency* last_partner = nullptr;
  const Dependency* last_done = nullptr;
  const Dependency* last_of_any = nullptr;
  for (const Dependency& dependency : track.completed) {
    if (dependency.completed <= stall.begin + same_instant || dependency.completed > track.reached + same_instant)
      continue;
    last_of_any = &dependency;
    if (!std::ranges::binary_search(track.collected, dependency.operation)) continue;
    last_done = &dependency;
    if (last_partner == nullptr || dependency.partner.time > last_partner->partner.time) last_partner = &dependency;
  }
  // The library's own operations end a wait without being collected.
  if (last_done == nullptr && stall.has_blocked) last_done = last_partner = last_of_any;

  const Seconds until_ready =
      last_partner != nullptr ? std::clamp(last_partner->partner.time - stall.begin, 0.0, length) : 0;
  const double early = until_ready > 0 ? until_ready / length : 0;
  const report::TimeSplit time{stall.computed + stall.idled * (1 - early), stall.in_mpi * (1 - early),
                               (stall.in_mpi + stall.idled) * early};
  book(rank, stall.site, time);

  const Seconds waited_before = blame_.waited(rank);
  if (time.waiting > 0) blame_.charge(*last_partner, time.waiting);
  for (const Dependency& dependency : track.completed) {
    if (dependency.partner.time < track.last_wait_ended) continue;
    const Seconds into_stall = dependency.partner.time - stall.begin;
    const double part = into_stall <= 0 ? 0 : into_stall >= until_ready ? 1 : into_stall / until_ready;
    blame_.level(dependency, waited_before + time.waiting * part);
  }
  if (time.waiting > 0) track.last_wait_ended = stall.begin + until_ready;

  // A rank that polls now and then while it works is not held up.
  const bool was_held = last_done != nullptr && stall.computed < 0.9 * length;
  if (was_held) {
    const Arrival& origin = last_done->origin();
    const Seconds since_origin = track.reached - origin.time;
    const Seconds unnoticed = std::max(0.0, track.reached - last_done->completed);
    const Seconds computing = unnoticed * (stall.computed + stall.idled) / length;
    track.path = origin.path;
    advance(rank, stall.site, computing, since_origin - computing);
  } else {
    advance(rank, stall.site, length - stall.in_mpi, stall.in_mpi);
  }
  if (sampler_ != nullptr) {
    if (!was_held && time.computing > 0) sampler_->on_call(rank, stall.site, time.computing, track.reached);
    sampler_->on_wait(rank, track.collected, stall.in_mpi);
  }
  track.collected.clear();
  track.completed.clear();
}

// Ranks wait in MPI_Finalize for the last. Nobody is charged with the waits of a job that left before the end, nor with
// those still open in a run that was cut short.
void Analyst::end_at(Seconds end) {
  const auto ranks = static_cast<Rank>(tracks_.size());
  for (Rank rank = 0; rank < ranks; ++rank) {
    if (tracks_[to_size(rank)].stall.is_open) settle(rank);
    Track& track = tracks_[to_size(rank)];
    const Seconds rest = track.is_blocked && !track.is_outside_mpi ? 0 : std::max(0.0, end - track.reached);
    const Seconds work = std::exchange(track.work, 0) + rest;
    track.reached += rest;
    book(rank, track.site, {work});
    advance(rank, track.site, work, 0);
  }
  const auto last = static_cast<Rank>(std::ranges::max_element(tracks_, {}, &Track::reached) - tracks_.begin());
  Dependency finalize{.partner = arrival_of(last, blame_.waited_when_level(last)), .levels = ranks};
  const bool is_whole = std::ranges::all_of(tracks_, &Track::has_finalized);
  for (Rank rank = 0; rank < ranks; ++rank) {
    const Track& track = tracks_[to_size(rank)];
    if (track.reached >= end) continue;
    book(rank, track.site, {.waiting = std::min(end, track.left) - track.reached});
    if (track.left < end - same_instant) continue;
    finalize.own = arrival_of(rank, blame_.waited_when_level(rank));
    if (is_whole) blame_.charge(finalize, end - track.reached);
  }
  critical_path_ = finalize.partner.path;
  critical_path_.extend(
      {last, finalize.partner.site, Activity::transferring, finalize.partner.time, end - finalize.partner.time});
}

report::Diagnosis Analyst::finish(Seconds end) {
  report::Diagnosis diagnosis{.seconds = end};
  if (sites_.empty()) sites_.emplace_back();  // for the time of ranks that never made a call
  end_at(end);
  if (sampler_ != nullptr) sampler_->finish(end);
  double mean_ranks = 0;  // that were there at a time
  for (const Track& track : tracks_) mean_ranks += end > 0 ? (std::min(end, track.left) - track.began) / end : 1;
  const double per_rank = 1 / mean_ranks;
  for (const Track& track : tracks_) diagnosis.time += diagnosis.by_rank.emplace_back(track.time) * per_rank;

  // Several addresses may have one name.
  std::map<report::Place, std::size_t> rows;
  std::vector<std::size_t> row_of(sites_.size());
  for (std::size_t id = 0; id < sites_.size(); ++id) {
    const SiteTotals& totals = sites_[id];
    if (!totals.is_mpi && totals.time.total() == 0) continue;
    const report::Place place = totals.is_mpi ? report::Place{totals.site->function, std::string(totals.site->place())}
                                              : report::Place{"MPI_Init"};
    const auto [row, is_new] = rows.try_emplace(place, diagnosis.sites.size());
    if (is_new) diagnosis.sites.push_back({place});
    diagnosis.sites[row_of[id] = row->second].calls += totals.calls;
    diagnosis.sites[row->second].time += totals.time * per_rank;
  }

  std::map<std::pair<Rank, std::size_t>, Seconds> causes;
  for (const auto& [cause, seconds] : std::map(blame_.causes().begin(), blame_.causes().end()))
    causes[{cause.first, row_of[cause.second]}] += seconds * per_rank;
  for (const auto& [cause, seconds] : causes) diagnosis.causes.push_back({cause.first, cause.second, seconds});
  std::ranges::stable_sort(diagnosis.causes, std::greater(), &report::Cause::seconds);

  std::map<std::tuple<Rank, std::size_t, Activity>, std::size_t> parts;
  for (const Path::Part& part : critical_path_.parts()) {
    const auto [known, is_new] = parts.try_emplace({part.rank, row_of[part.site], part.activity}, parts.size());
    if (is_new) diagnosis.critical_path.push_back({part.rank, row_of[part.site], part.activity});
    diagnosis.critical_path[known->second].seconds += part.seconds;
  }
  return diagnosis;
}

std::vector<SiteId> Analyst::sites_of(const report::SiteTime& row) const {
  std::vector<SiteId> ids;
  for (const SiteTotals& totals : sites_) {
    if (totals.is_mpi && totals.site->function == row.place.call && totals.site->place() == row.place.site)
      ids.push_back(totals.site->number);
  }
  return ids;
}

}  // namespace tutti::diagnosis
