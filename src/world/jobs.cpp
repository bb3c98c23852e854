#include "world/jobs.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "support/error.hpp"

namespace tutti::world {
namespace {

bool names_this_machine(const std::string& name) {
  std::array<char, 256> own{};
  gethostname(own.data(), own.size() - 1);
  return name == "localhost" || name == own.data();
}

std::string describe_job(const Job& job) {
  std::vector<Rank> ranks(to_size(job.size));
  std::iota(ranks.begin(), ranks.end(), job.first);
  const std::string name = name_ranks(ranks);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::string programs;
  for (const Application& application : job.applications) {
    const std::string& path = application.words[0];
    programs += fmt::format("{}'{}'", programs.empty() ? "" : " : ", path.substr(path.rfind('/') + 1));
  }
  return fmt::format("\n  {} {} {} of {}, which rank {} spawned", name, job.size == 1 ? "is" : "are", name_ranks(ranks),
                     programs, world_rank_of(job.spawner));
}

}  // namespace

Jobs::Jobs(Simulation& simulation, RequestTable& requests, Communicators& communicators, PayloadArena& arena,
           Warnings& warnings, std::function<void(const Posted&, const Job&)> admit)
    : simulation_(simulation),
      requests_(requests),
      communicators_(communicators),
      arena_(arena),
      warnings_(warnings),
      admit_(std::move(admit)) {
  jobs_[0].job.size = requests.processes();
}

// The job starts in an event of its own, when nothing refers to the tables that have to grow.
void Jobs::spawn(const Posted& command, std::string_view applications) {
  requests_.begin(command);
  const Spawn& spawn =
      pending_.emplace(command.spawn.first, Spawn{command, protocol::decode_applications(applications)})->second;
  require_sane(!spawn.applications.empty(), command.process);
  simulation_.at(simulation_.now(), Callback::to<&Jobs::start_pending>(this, 0));
}

void Jobs::start_pending(std::uint64_t /*nothing*/) {
  while (!pending_.empty() && pending_.begin()->first <= requests_.processes()) {
    Spawn spawn = std::move(pending_.extract(pending_.begin()).mapped());
    const Posted& command = spawn.command;
    const Rank first = requests_.processes();
    try {
      Job placed = place(spawn);
      jobs_[first].job = std::move(placed);
    } catch (const InputError& error) {
      if (command.spawn.first != 0) throw;
      requests_.fail(command, arena_, error.what());
      continue;
    }
    admit_(command, jobs_[first].job);
    starter_->start(jobs_[first].job);
    requests_.complete(command.process, {.request = command.request, .sender_rank = first});
  }
}

Job Jobs::place(Spawn& spawn) {
  if (allocation_ == nullptr || starter_ == nullptr) throw InputError("processes cannot be spawned here");
  Job job{requests_.processes(), 0, spawn.command.process, std::move(spawn.applications)};
  std::vector<std::vector<HostId>> wanted;
  for (const Application& application : job.applications) {
    job.size += application.processes;
    if (job.end() - jobs_[0].job.size > protocol::most_spawned)
      throw InputError(fmt::format("a run can spawn at most {} processes in all", protocol::most_spawned));
    wanted.push_back(hosts_named(application.hosts, spawn.command));
  }
  starter_->prepare(job.applications);

  for (std::size_t i = 0; i < wanted.size(); ++i) allocation_->place(job.applications[i].processes, wanted[i]);
  for (Rank rank = job.first; rank < job.end(); ++rank) {
    if (job.shares.emplace_back(allocation_->share_of(rank)).cores < 1)
      warnings_.add(rank, "spawned onto a node whose cores were all in use; --universe-size makes more room");
  }
  return job;
}

// A replay may be on another platform, and ignores the names that this lacks.
std::vector<HostId> Jobs::hosts_named(const std::string& list, const Posted& command) const {
  const Platform& platform = simulation_.platform();
  std::vector<HostId> hosts;
  for (const absl::string_view entry : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    const std::string name(absl::StripAsciiWhitespace(entry.substr(0, entry.find(':'))));
    if (const std::optional<HostId> host = platform.find_host(name)) {
      hosts.push_back(*host);
    } else if (names_this_machine(name)) {
      hosts.push_back(simulation_.placement()[to_size(command.rank())]);
    } else if (command.spawn.first == 0) {
      throw InputError(fmt::format("unknown host '{:.80}'; the run has {} to {}, and --universe-size may give it more",
                                   name, platform.host_name(0), platform.host_name(platform.host_count() - 1)));
    }
  }
  return hosts;
}

void Jobs::finalize(ProcessId process) {
  ++finalized_;
  Entry& entry = jobs_[entry_of(process).job.first];
  if (++entry.finalized < entry.job.size) return;
  finalizing_.insert(entry.job.first);
  dismiss_unconnected();
}

void Jobs::dismiss_unconnected() {
  // The last ones stay until the run has been checked.
  if (finalizing_.empty() || have_all_finalized()) return;
  std::set<Rank> leaving = finalizing_;
  const auto stays = [&](Rank job) { return !leaving.contains(job) && !jobs_[job].has_left; };
  for (std::size_t before = 0; !leaving.empty() && std::exchange(before, leaving.size()) != leaving.size();) {
    for (const auto& [context, connected] : communicators_.connections()) {
      if (std::ranges::none_of(connected, stays)) continue;
      for (const Rank job : connected) leaving.erase(job);
    }
  }
  for (const Rank first : leaving) {
    Entry& entry = jobs_[first];
    finalizing_.erase(first);
    entry.has_left = true;
    departed_ += entry.job.size;
    for (Rank rank = first; rank < entry.job.end(); ++rank) {
      allocation_->vacate(rank);
      requests_.ready.push_back(main_thread_of(protocol::process_of(rank)));
    }
  }
}

std::string Jobs::describe_spawned() const {
  constexpr std::size_t most_lines = 8;
  std::string text;
  std::size_t jobs = 0;
  for (const bool has_left : {false, true}) {
    for (const auto& [first, entry] : jobs_) {
      if (first > 0 && entry.has_left == has_left && ++jobs <= most_lines) text += describe_job(entry.job);
    }
  }
  return jobs > most_lines ? fmt::format("{}\n  and {} more spawns", text, jobs - most_lines) : text;
}

}  // namespace tutti::world
