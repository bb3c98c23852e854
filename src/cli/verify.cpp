#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/progress.hpp"
#include "support/table.hpp"
#include "verify/sweep.hpp"

namespace tutti {
namespace {

struct VerifyOptions {
  std::string collective;
  std::string algorithm;
  bool quick = false;
  bool json = false;
};

struct VerifyJob {
  Collective collective;
  std::string name;
  std::function<Findings()> run;
  Findings findings;
};

std::vector<VerifyJob> verify_jobs(VerifyOptions options) {
  if (const std::size_t equals = options.algorithm.find('='); equals < options.algorithm.find('(')) {
    const std::string named = options.algorithm.substr(0, equals);
    if (!options.collective.empty() && parse_collective(named) != parse_collective(options.collective)) {
      throw InputError(fmt::format("--algorithm {} is not for {}", options.algorithm, options.collective));
    }
    options.collective = named;
    options.algorithm.erase(0, equals + 1);
  }
  const Effort effort = options.quick ? Effort::quick : Effort::full;
  std::vector<VerifyJob> jobs;
  const auto add_algorithm = [&](const Algorithm& algorithm) {
    jobs.push_back({algorithm.collective, std::string(algorithm.name),
                    [&algorithm, effort] { return verify_algorithm(algorithm, effort); }});
  };
  if (!options.algorithm.empty()) {
    if (options.collective.empty())
      throw InputError("name the collective too: tutti verify allreduce --algorithm ring");
    const Spec spec = parse_spec(parse_collective(options.collective), options.algorithm);
    if (spec.algorithm == nullptr) throw InputError(fmt::format("'{}' names no algorithm to verify", spec.text()));
    if (spec == Spec(*spec.algorithm)) {
      add_algorithm(*spec.algorithm);
    } else {
      jobs.push_back({spec.algorithm->collective, spec.text(), [=] { return verify_spec(spec, effort); }});
    }
    return jobs;
  }
  for (const Collective collective : all_collectives) {
    if (!options.collective.empty() && collective != parse_collective(options.collective)) continue;
    for (const Algorithm& algorithm : algorithms_of(collective)) add_algorithm(algorithm);
  }
  return jobs;
}

void print_findings_as_json(const Findings& findings) {
  auto failures = nlohmann::ordered_json::array();
  for (const Failure& failure : findings.failures) {
    failures.push_back({{"collective", name_of(failure.call.collective)},
                        {"algorithm", failure.algorithm},
                        {"selector", failure.selector},
                        {"fault", name_of(failure.fault.kind)},
                        {"ranks", failure.call.ranks},
                        {"case", failure.call.text()},
                        {"message", failure.fault.what()},
                        {"steps", failure.log}});
  }
  fmt::print("{}\n", nlohmann::ordered_json{{"checked", findings.checked}, {"failures", failures}}.dump(2));
}

// A row for each job of one collective, or for each of several collectives.
std::string findings_table(const std::vector<VerifyJob>& jobs) {
  const bool by_job = jobs.front().collective == jobs.back().collective;
  Table table({by_job ? "algorithm" : "collective", ">cases", ">failures"});
  Findings row;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    row.add(jobs[i].findings);
    if (!by_job && i + 1 < jobs.size() && jobs[i + 1].collective == jobs[i].collective) continue;
    table.add_row({by_job ? jobs[i].name : std::string(name_of(jobs[i].collective)), std::to_string(row.checked),
                   std::to_string(row.failures.size())});
    row = {};
  }
  return table.text();
}

int run_verify(const VerifyOptions& options) {
  std::vector<VerifyJob> jobs = verify_jobs(options);
  {
    Progress progress("verifying", jobs.size());
    parallel_for(jobs.size(), [&](std::size_t i) {
      jobs[i].findings = jobs[i].run();
      progress.advance(fmt::format("{} {}", name_of(jobs[i].collective), jobs[i].name));
    });
  }
  Findings all;
  for (const VerifyJob& job : jobs) all.add(job.findings);
  if (options.json) {
    print_findings_as_json(all);
  } else {
    fmt::print("{}\n", findings_table(jobs));
    for (const Failure& failure : all.failures) fmt::print("{}\n", failure.text());
    fmt::print("{} cases checked, {} failed\n", all.checked, all.failures.size());
  }
  return all.failures.empty() ? 0 : 1;
}

Command::Action define_verify(CLI::App& command) {
  const auto options = std::make_shared<VerifyOptions>();
  command.add_option("COLLECTIVE", options->collective, "Check only this collective");
  command.add_option("--algorithm", options->algorithm, "Check only this algorithm; with settings, only those")
      ->type_name("SPEC");
  command.add_flag("--quick", options->quick, "Check fewer and smaller cases");
  command.add_flag("--json", options->json, "Print JSON");
  return [options] { return run_verify(*options); };
}

const Command verify_command("verify", "Check algorithms on symbolic data",
                             "tutti verify allreduce --algorithm recursive_doubling", define_verify);

}  // namespace
}  // namespace tutti
