#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "calibrate/import/benchmark_log.hpp"
#include "calibrate/import/import.hpp"
#include "platform/limits.hpp"
#include "support/error.hpp"

namespace tutti::calibrate {
namespace {

// Settles the job of each table of one log.
class TableJobs {
 public:
  TableJobs(const std::string& file, const JobFacts& given, FileNotes& notes)
      : file_(file),
        given_(given),
        notes_(notes),
        in_script_path_(facts_in_script_path(file)),
        in_name_(facts_in_name(file)) {}

  // Nothing if the table is left out. `log_forces` tells whether any table of this log has a forced algorithm.
  std::optional<JobFacts> of(const BenchmarkTable& table, bool log_forces) {
    const Launch& launch = *table.launch;
    const auto note = [&](const std::string& message) { notes_.add(file_, table.line, message); };
    JobFacts job{.collective = table.collective,
                 .ranks = within_limit(table.ranks + table.waiting_ranks, most_ranks, "ranks")};
    job.fill_from(launch.job);
    job.fill_from(in_script_path_);
    job.fill_from(given_);
    const JobFacts without_name = job;
    job.fill_from(in_name_);
    if (!job.collective)
      throw InputError("the table has no title; name its collective with `tutti import --collective`");
    if (job.ranks == 0) throw InputError("the log does not say how many ranks ran; give -np N, and --ppn K");

    const ForcedAlgorithm forced = forced_algorithm(launch, *job.collective);
    const bool is_unknown = forced.name.empty() && !forced.doubt.empty();
    if (is_unknown && job.algorithm.empty()) {
      note(fmt::format("the table is left out, as {}; `tutti import --algorithm` can name it", forced.doubt));
      return std::nullopt;
    }
    if (!is_unknown && !forced.doubt.empty()) note(forced.doubt);
    const bool is_plain_run = log_forces && !launch.program.empty() && !is_unknown;
    const bool log_tells = !forced.name.empty() || is_plain_run;
    if (log_tells) job.algorithm = forced.name;
    note_guesses(without_name, job, log_tells);
    job.algorithm = library_algorithm(job.algorithm.empty() ? "native" : job.algorithm, given_.vendor);

    if (job.ranks_per_node == 0)
      note("the log does not say how many ranks share a node, so 1 is assumed; give --ppn K");
    if (launch.is_cyclic && job.ranks_per_node > 1) note("the ranks went to the nodes in turn, but count as in blocks");
    if (table.ranks > 0) job.ranks = table.ranks;  // the first ranks of the job
    job.ranks_per_node = std::clamp(job.ranks_per_node, 1, job.ranks);
    return job;
  }

 private:
  void note_guesses(const JobFacts& known, JobFacts job, bool log_tells_algorithm) {
    if (known.collective) job.collective.reset();
    if (log_tells_algorithm || !known.algorithm.empty()) job.algorithm.clear();
    if (known.ranks > 0) job.ranks = 0;
    if (known.ranks_per_node > 0) job.ranks_per_node = 0;
    const std::string guesses = facts_text(job);
    if (!guesses.empty() && noted_.insert(guesses).second)
      notes_.add(file_, 0, "taken from the file's name: " + guesses);
  }

  const std::string& file_;
  const JobFacts& given_;
  FileNotes& notes_;
  JobFacts in_script_path_;
  JobFacts in_name_;
  std::set<std::string> noted_;
};

}  // namespace

std::optional<std::vector<Measurement>> parse_benchmark_log(std::string_view text, const std::string& file,
                                                            const JobFacts& given, FileNotes& notes) {
  std::optional<std::vector<BenchmarkTable>> tables = find_benchmark_tables(text, file, notes);
  if (!tables) return std::nullopt;
  std::erase_if(*tables, [](const BenchmarkTable& table) { return table.rows.empty(); });
  const bool log_forces = std::ranges::any_of(*tables, [](const BenchmarkTable& table) {
    return table.collective && !forced_algorithm(*table.launch, *table.collective).name.empty();
  });
  TableJobs jobs(file, given, notes);
  std::set<std::tuple<Collective, std::string, Rank, Rank, Bytes>> seen;
  std::vector<Measurement> rows;
  for (const BenchmarkTable& table : *tables) {
    const std::optional<JobFacts> job =
        located(file_and_line(file, table.line), [&] { return jobs.of(table, log_forces); });
    if (!job) continue;
    const Collective collective = *job->collective;
    if (!seen.emplace(collective, job->algorithm, job->ranks, job->ranks_per_node, table.rows[0].size).second &&
        table.launch->program.empty()) {
      notes.add(
          file, table.line,
          "no command tells this table from an earlier one, so it counts as a repeat of the same job and algorithm");
    }
    if (table.is_mean && has_root(collective)) {
      notes.add(file, table.line, "the times are means over the ranks, which can hide a slow one; run OSU with -f");
    }
    for (const BenchmarkTable::Row& row : table.rows) {
      if (const std::optional<Bytes> bytes = call_bytes(table, collective, job->ranks, row.size)) {
        rows.push_back(
            {collective, job->algorithm, job->ranks, job->ranks_per_node, *bytes, row.seconds, table.is_mean});
      } else {
        notes.add(file, row.line, "a size with fewer elements than ranks is left out");
      }
    }
  }
  return rows;
}

}  // namespace tutti::calibrate
