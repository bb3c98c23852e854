#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "select/load.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/progress.hpp"
#include "support/table.hpp"
#include "verify/selector_sweep.hpp"

namespace tutti::cli {
namespace {

struct VerifyOptions {
  std::string collective;
  std::string algorithm;
  std::string selector;
  bool quick = false;
  bool json = false;
};

struct VerifyJob {
  std::string subject;  // its row in the table
  std::function<Findings()> run;
  Findings findings;
};

// Takes SPEC or COLLECTIVE=SPEC.
Spec spec_to_verify(const VerifyOptions& options) {
  std::string collective = options.collective;
  std::string text = options.algorithm;
  if (const std::size_t equals = text.find('='); equals < text.find('(')) {
    collective = text.substr(0, equals);
    if (!options.collective.empty() && parse_collective(collective) != parse_collective(options.collective)) {
      throw InputError(fmt::format("--algorithm {} is not for {}", text, options.collective));
    }
    text.erase(0, equals + 1);
  }
  if (collective.empty()) throw InputError("name the collective too, as in: tutti verify allreduce --algorithm ring");
  Spec spec = parse_spec(parse_collective(collective), text);
  if (spec.algorithm == nullptr) throw InputError(fmt::format("'{}' names no algorithm to verify", spec.text()));
  return spec;
}

void add_selector_jobs(const std::string& name, const std::vector<Collective>& collectives, Effort effort,
                       std::vector<VerifyJob>& jobs) {
  const auto rules = std::make_shared<const Layers>(load_rules({.selector = name}));
  for (const Collective collective : collectives) {
    jobs.push_back({"selector " + name, [=] {
                      Findings findings = verify_selector(*rules, collective, effort);
                      for (Failure& failure : findings.failures) failure.selector = name;
                      return findings;
                    }});
  }
}

std::vector<VerifyJob> verify_jobs(const VerifyOptions& options) {
  const Effort effort = options.quick ? Effort::quick : Effort::full;
  if (!options.algorithm.empty()) {
    const Spec spec = spec_to_verify(options);
    const bool has_settings = spec != Spec(*spec.algorithm);
    return {{spec.text(),
             [=] { return has_settings ? verify_spec(spec, effort) : verify_algorithm(*spec.algorithm, effort); }}};
  }
  std::vector<Collective> collectives(all_collectives.begin(), all_collectives.end());
  if (!options.collective.empty()) collectives = {parse_collective(options.collective)};
  std::vector<VerifyJob> jobs;
  if (!options.selector.empty()) {
    add_selector_jobs(options.selector, collectives, effort, jobs);
    return jobs;
  }
  for (const Collective collective : collectives) {
    for (const Algorithm& algorithm : algorithms_of(collective)) {
      jobs.push_back({std::string(collectives.size() == 1 ? algorithm.name : name_of(collective)),
                      [&algorithm, effort] { return verify_algorithm(algorithm, effort); }});
    }
  }
  for (const std::string& name : built_in_selectors()) add_selector_jobs(name, collectives, effort, jobs);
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
  fmt::print(
      "{}\n",
      nlohmann::ordered_json{{"checked", findings.checked}, {"skipped", findings.skipped}, {"failures", failures}}.dump(
          2));
}

std::string findings_table(const std::vector<VerifyJob>& jobs) {
  Table table({"subject", ">cases", ">failures"});
  Findings row;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    row.add(jobs[i].findings);
    if (i + 1 < jobs.size() && jobs[i + 1].subject == jobs[i].subject) continue;
    table.add_row({jobs[i].subject, std::to_string(row.checked), std::to_string(row.failures.size())});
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
      progress.advance(jobs[i].subject);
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
    if (all.skipped > 0) fmt::print("{} more, at selectors' largest thresholds, are too large to run\n", all.skipped);
  }
  return all.failures.empty() ? 0 : 1;
}

Command::Action define_verify(CLI::App& command) {
  const auto options = std::make_shared<VerifyOptions>();
  command.add_option("COLLECTIVE", options->collective, "Check only this collective");
  CLI::Option* algorithm =
      command.add_option("--algorithm", options->algorithm, "Check only this algorithm; with settings, only those")
          ->type_name("SPEC");
  command.add_option("--selector", options->selector, "Check only what this selector or rule file picks")
      ->type_name("SELECTOR")
      ->excludes(algorithm);
  command.add_flag("--quick", options->quick, "Check fewer and smaller cases");
  command.add_flag("--json", options->json, "Print JSON");
  return [options] { return run_verify(*options); };
}

const Command verify_command("verify", "Check algorithms on symbolic data",
                             "tutti verify allreduce --algorithm recursive_doubling", define_verify);

}  // namespace
}  // namespace tutti::cli
