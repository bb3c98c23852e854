#include "native/backend/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <set>

#include "native/backend/exec_settings.hpp"
#include "native/backend/site_rules.hpp"
#include "report/profile_json.hpp"
#include "report/run_page.hpp"
#include "select/load.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tutti::native {
namespace {

struct Job {
  std::optional<RuleSelector> rules;
  std::optional<Notebook> notebook;        // if the job learns
  const RuleSelector* selector = nullptr;  // of either; null if the job only profiles
  std::string selector_name;
  std::vector<std::int32_t> host_of_rank;
  std::optional<ShadowWorld> world;
  std::optional<DryRun> dry_run;
  void (*fail)() = nullptr;
  int keyval = MPI_KEYVAL_INVALID;
  std::string report = exec_variable(exec_report_variable);
  std::int64_t start_ticks = ticks_now();
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  std::mutex mutex;
  std::set<Communicator*> alive;
  Tallies of_freed;
  // MPICH frees a communicator with pending requests only once they complete. The program's callbacks may then use the
  // handle after ours has run, and nothing tells when it passes to a new communicator.
  std::set<MPI_Comm> freed_unseen;
};

// Never destroyed, because programs call MPI from their own destructors and exit handlers.
Job* job = nullptr;
std::atomic<bool> job_running = false;

// A communicator that this thread is freeing. Callbacks may free others meanwhile.
struct BeingFreed {
  BeingFreed(MPI_Comm comm, Communicator* communicator) : comm(comm), communicator(communicator) { innermost = this; }
  BeingFreed(const BeingFreed&) = delete;
  BeingFreed& operator=(const BeingFreed&) = delete;
  ~BeingFreed() { innermost = outer; }

  static BeingFreed* find(MPI_Comm comm) {
    BeingFreed* entry = innermost;
    while (entry && entry->comm != comm) entry = entry->outer;
    return entry;
  }

  static inline thread_local BeingFreed* innermost = nullptr;
  MPI_Comm comm;
  Communicator* communicator;
  bool lost_attribute = false;
  BeingFreed* outer = innermost;
};

void retire(Communicator* communicator) {
  // One that an error handler frees during a call stays, for that call to return to.
  if (!communicator || communicator->is_in_call()) return;
  const std::unique_ptr<Communicator> owned(communicator);
  const std::lock_guard lock(job->mutex);
  add_tallies(communicator->tallies(), job->of_freed);
  job->alive.erase(communicator);
}

int forget_communicator(MPI_Comm comm, int /*keyval*/, void* value, void* /*extra*/) {
  ++handle_epoch;
  if (!job_running) return MPI_SUCCESS;
  if (BeingFreed* entry = BeingFreed::find(comm)) {
    entry->lost_attribute = true;
    return MPI_SUCCESS;
  }
  retire(static_cast<Communicator*>(value));
  const std::lock_guard lock(job->mutex);
  job->freed_unseen.insert(comm);
  return MPI_SUCCESS;
}

// Empty for an intercommunicator, and for one with processes of another job.
std::vector<std::int32_t> hosts_of(MPI_Comm comm) {
  if (comm == MPI_COMM_WORLD) return job->host_of_rank;
  int is_inter = 0;
  if (PMPI_Comm_test_inter(comm, &is_inter) != MPI_SUCCESS || is_inter) return {};
  std::vector<Rank> ranks(to_size(size_of(comm)));
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<std::int32_t> hosts(ranks.size());
  PMPI_Group_translate_ranks(GroupOf(comm).get(), size_of(comm), ranks.data(), GroupOf(MPI_COMM_WORLD).get(),
                             hosts.data());
  if (std::ranges::count(hosts, MPI_UNDEFINED) > 0) return {};
  for (std::int32_t& host : hosts) host = job->host_of_rank[to_size(host)];
  return hosts;
}

void report_profile() {
  Tallies tallies = job->of_freed;
  for (const Communicator* communicator : job->alive) add_tallies(communicator->tallies(), tallies);
  const std::chrono::duration<Seconds> elapsed = std::chrono::steady_clock::now() - job->start;
  const Seconds per_tick = elapsed.count() / static_cast<double>(ticks_now() - job->start_ticks);
  report::Profile profile = gather_profile(std::move(tallies), per_tick, job->world->comm());
  int gpu = job->world->knows_of_gpu() ? 1 : 0;
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &gpu, 1, MPI_INT, MPI_MAX, job->world->comm()));
  if (job->notebook) job->notebook->gather(job->world->comm());
  job->world.reset();
  job->dry_run.reset();
  if (rank_in(MPI_COMM_WORLD) != 0) return;
  profile.selector = job->selector_name;
  std::string summary;
  const bool is_quiet = is_preloaded_by_site() ? exec_variable(site_summary_variable).empty()
                                               : !exec_variable(exec_quiet_variable).empty();
  if (!is_quiet) {
    summary = fmt::format("tutti: {} ranks, selector {}\n{}", profile.ranks, profile.selector,
                          report::profile_table(profile));
    if (job->notebook) summary += job->notebook->summary();
  }
  if (gpu != 0 && !is_preloaded_by_site()) {
    summary +=
        "tutti: note: the job has loaded a GPU runtime, so it kept the library's collectives; if all their buffers are "
        "in host memory, add --host-buffers\n";
  }
  if (std::fputs(summary.c_str(), stderr) == EOF) job->fail();
  if (job->notebook) job->notebook->save();
  if (job->report.empty()) return;
  const std::string subtitle = fmt::format("{} ranks on real MPI, selector {}", profile.ranks, profile.selector);
  write_file(job->report, report::names_a_page(job->report) ? report::run_page(subtitle, profile, nullptr)
                                                            : report::profile_json(profile));
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF first of all, and ours, being the oldest, after the program's.
int end_job(MPI_Comm /*comm*/, int /*keyval*/, void* /*value*/, void* /*extra*/) {
  job_running = false;
  ++handle_epoch;
  try {
    report_profile();
  } catch (const std::exception& error) {
    std::fputs(fmt::format("tutti: {}\n", error.what()).c_str(), stderr);
    job->fail();
  }
  return MPI_SUCCESS;
}

template <typename Value>
std::vector<Value> of_every_rank(Value own) {
  std::vector<Value> all(to_size(size_of(MPI_COMM_WORLD)));
  check_mpi(PMPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD));
  return all;
}

// The first rank whose fingerprint is not rank 0's.
std::optional<Rank> rank_with_other_rules(std::uint64_t fingerprint) {
  const std::vector<std::uint64_t> all = of_every_rank(fingerprint);
  const auto other = std::ranges::find_if(all, [&](std::uint64_t theirs) { return theirs != all[0]; });
  return other == all.end() ? std::nullopt : std::optional(static_cast<Rank>(other - all.begin()));
}

void require_same_rules(std::uint64_t fingerprint) {
  const std::optional<Rank> other = rank_with_other_rules(fingerprint);
  if (!other) return;
  if (rank_in(MPI_COMM_WORLD) == 0) {
    fmt::print(stderr,
               "tutti: ranks 0 and {} have different rules; give every rank the same --selector, --algorithm and "
               "--learn, the same rule file, and the same tuning variables\n",
               *other);
  }
  PMPI_Finalize();
  std::exit(2);
}

void load_rules_of_exec() {
  const SelectorSettings settings = exec_settings();
  const std::string learned_file = exec_variable(exec_learn_variable);
  const RuleSelector& rules = job->rules.emplace(load_rules(settings), settings.on_real_mpi);
  require_same_rules(fingerprint_of(rules.layers()) + (learned_file.empty() ? 0 : 1));
  job->selector_name = learned_file.empty() ? selector_name(settings) : learned_file;
  if (!learned_file.empty()) {
    job->selector = &job->notebook.emplace(learned_file, settings).selector();
    require_same_rules(fingerprint_of(job->selector->layers()));
  } else if (job->selector_name != "native" || !settings.forced.empty()) {
    job->selector = &rules;
  }
}

void load_rules_of_site() {
  SelectorSettings settings = exec_settings();
  settings.selector = site_selector();
  std::string trouble;
  try {
    job->rules.emplace(load_rules(settings), settings.on_real_mpi);
  } catch (const InputError& error) {
    trouble = error.what();
  }
  const std::optional<Rank> other = rank_with_other_rules(job->rules ? fingerprint_of(job->rules->layers()) : 0);
  if (other && trouble.empty()) trouble = fmt::format("ranks 0 and {} read different rules", *other);
  if (!trouble.empty() && rank_in(MPI_COMM_WORLD) == 0) {
    fmt::print(stderr, "tutti: warning: the library keeps its collectives: {}\n", trouble);
  }
  job->selector_name = trouble.empty() ? settings.selector : "native";
  if (job->rules && job->selector_name != "native") job->selector = &*job->rules;
}

void set_up_job(void (*fail)()) {
  job = new Job;
  job->fail = fail;
  is_preloaded_by_site() ? load_rules_of_site() : load_rules_of_exec();
  job->host_of_rank = of_every_rank(node_leader_in(MPI_COMM_WORLD));
  MPI_Comm parent = MPI_COMM_NULL;
  PMPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) job->report.clear();  // the file is the spawning job's

  int end_keyval = MPI_KEYVAL_INVALID;
  job->world.emplace(!exec_variable(exec_host_buffers_variable).empty());
  if (job->selector) job->world->agree_on_gpu(MPI_COMM_WORLD);
  job->dry_run.emplace();
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_communicator, &job->keyval, nullptr));
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_job, &end_keyval, nullptr));
  check_mpi(PMPI_Comm_set_attr(MPI_COMM_SELF, end_keyval, nullptr));
}

}  // namespace

void begin_job(void (*fail)()) noexcept {
  if (job) return;  // one form of MPI_Init may be built on another
  try {
    set_up_job(fail);
  } catch (const std::exception& error) {
    fmt::print(stderr, "tutti: {}\n", error.what());
    PMPI_Abort(MPI_COMM_WORLD, 2);
  }
  job_running = true;
  ++handle_epoch;
}

LookUp look_up_communicator(MPI_Comm comm) {
  if (!job_running || comm == MPI_COMM_NULL || comm == MPI_Comm{} || comm == job->dry_run->comm()) return {};
  if (const BeingFreed* entry = BeingFreed::find(comm)) return {entry->communicator};
  LookUp result;
  int known = 0;
  result.error = PMPI_Comm_get_attr(comm, job->keyval, static_cast<void*>(&result.found), &known);
  if (result.error != MPI_SUCCESS) return result;
  if (!known) {
    if (const std::vector<std::int32_t> hosts = hosts_of(comm); !hosts.empty()) {
      Notebook* notebook = job->notebook ? &*job->notebook : nullptr;
      result.found =
          std::make_unique<Communicator>(comm, hosts, job->selector, notebook, *job->world, *job->dry_run).release();
    }
    PMPI_Comm_set_attr(comm, job->keyval, result.found);
  }
  const std::lock_guard lock(job->mutex);
  if (!known && result.found) job->alive.insert(result.found);
  result.may_be_cached = !job->freed_unseen.contains(comm);
  return result;
}

int free_communicator(MPI_Comm* comm, int (*library)(MPI_Comm*)) {
  if (!job_running || comm == nullptr) return library(comm);
  const LookUp before = look_up_communicator(*comm);
  if (before.error != MPI_SUCCESS) return before.error;
  BeingFreed entry(*comm, before.found);
  const int code = library(comm);
  if (!entry.lost_attribute) return code;
  // A callback of the program can make it fail, and the communicator then lives on.
  if (code == MPI_SUCCESS) {
    retire(entry.communicator);
  } else {
    PMPI_Comm_set_attr(entry.comm, job->keyval, entry.communicator);
  }
  return code;
}

}  // namespace tutti::native
