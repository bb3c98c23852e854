#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "calibrate/measurements.hpp"
#include "cli/cluster_options.hpp"
#include "cli/option_lists.hpp"
#include "cli/selector_options.hpp"
#include "report/fallback_note.hpp"
#include "sim/lineup.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/quantity.hpp"
#include "support/table.hpp"
#include "support/text.hpp"
#include "sweep/bench_page.hpp"

namespace tutti::cli {
namespace {

struct BenchOptions {
  std::string collective;
  JobLists sizes;
  ClusterOptions cluster;
  SelectorOptions selection;
  std::string bytes = "8,1KiB,64KiB,1MiB";
  Rank root = 0;
  bool traffic = false;
  bool json = false;
  bool csv = false;
  std::string report;
};

// The lineup on one job, under one selector. Its calls refer to the rest, so it stays in place.
struct BenchRun {
  BenchRun(ClusterOptions request, JobSize size, const SelectorOptions& selection) : size(size) {
    request.ranks = size.ranks;
    request.ranks_per_node = size.ranks_per_node;
    cluster = request.load();
    layout = nodes.emplace(cluster.placement).layout();
    loaded = selection.load(cluster);
  }

  JobSize size;
  Cluster cluster;
  std::optional<NodeTable> nodes;
  Layout layout;
  LoadedSelector loaded;
  std::vector<TimedCall> calls;
};
using BenchRuns = std::deque<BenchRun>;

// Takes the bare SPECs and `all` out of --algorithm, and leaves each COLLECTIVE=SPEC to the selector.
Lineup take_lineup(BenchOptions& options) {
  Lineup lineup{
      .collective = parse_collective(options.collective), .root = options.root, .count_traffic = options.traffic};
  lineup.sizes = parse_byte_list(options.bytes);
  if (lineup.collective == Collective::barrier) lineup.sizes = {0};
  for (const std::string& word : std::exchange(options.selection.forced, {})) {
    if (word.empty()) throw InputError("--algorithm needs a SPEC, or all");
    if (word.ends_with(".so")) throw InputError(fmt::format("write --plugin {}, and name its algorithm here", word));
    if (lower_trimmed(word) == fmt::format("{}=all", name_of(lineup.collective))) {
      lineup.whole_catalogue = true;
      continue;
    }
    if (word.find('=') < word.find('(')) {
      options.selection.forced.push_back(word);
      continue;
    }
    for (const std::string& text : split_spec_list(word)) {
      if (lower_trimmed(text) == "all") {
        lineup.whole_catalogue = true;
      } else if (lineup.algorithms.emplace_back(parse_spec(lineup.collective, text)).is_native) {
        throw InputError("'native' is a real MPI library's own choice, and cannot be simulated; use --selector");
      }
    }
  }
  return lineup;
}

void for_each_timed(const BenchRuns& runs, const auto& visit) {
  for (const BenchRun& run : runs) {
    for (const TimedCall& call : run.calls) {
      if (call.left_out.empty()) visit(run, call);
    }
  }
}

void print_bench_json(const BenchRuns& runs) {
  using Json = nlohmann::ordered_json;
  Json rows = Json::array();
  for_each_timed(runs, [&](const BenchRun& run, const TimedCall& call) {
    const Shape& shape = call.plan->shape();
    Json row = {{"collective", name_of(shape.collective)},
                {"algorithm", call.algorithm},
                {"ranks", shape.size()},
                {"ranks_per_node", run.layout.most_per_node()},
                {"selector", run.loaded.name},
                {"bytes", call.bytes},
                {"seconds", call.prediction.seconds},
                {"messages", call.prediction.messages},
                {"selected", call.is_selected}};
    if (const std::string note = report::fallback_note(*call.plan); !note.empty()) row["fallback"] = note;
    if (call.traffic) {
      Json& pairs = row["traffic"] = Json::array();
      for (const Traffic::Pair& pair : call.traffic->pairs()) {
        pairs.push_back({{"from", pair.from}, {"to", pair.to}, {"messages", pair.messages}, {"bytes", pair.bytes}});
      }
    }
    rows.push_back(std::move(row));
  });
  fmt::print("{}\n", rows.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_bench_csv(const BenchRuns& runs, const Lineup& lineup) {
  std::vector<calibrate::Measurement> rows;
  bool is_as_measured = lineup.root == 0;
  for_each_timed(runs, [&](const BenchRun& run, const TimedCall& call) {
    is_as_measured = is_as_measured && run.layout.blocked();
    rows.push_back({lineup.collective, call.algorithm, run.layout.size(), run.layout.most_per_node(), call.bytes,
                    call.prediction.seconds});
  });
  fmt::print("{}", calibrate::measurements_csv(rows));
  if (is_as_measured) return;
  fmt::print(stderr, "tutti: note: tune and calibrate will take these rows for ranks in blocks, with root 0\n");
}

void write_bench_page(const BenchRuns& runs, const Lineup& lineup, const std::string& path) {
  const bool compares_selectors =
      std::ranges::any_of(runs, [&](const BenchRun& run) { return run.loaded.name != runs.front().loaded.name; });
  const bool names_algorithms = lineup.whole_catalogue || !lineup.algorithms.empty();
  std::vector<sweep::BenchRow> rows;
  for_each_timed(runs, [&](const BenchRun& run, const TimedCall& call) {
    const auto add = [&](const std::string& curve) {
      rows.push_back(
          {run.layout.size(), run.size.ranks_per_node, call.bytes, call.prediction.seconds, curve, call.algorithm});
    };
    const Spec& spec = call.plan->decision().spec;
    const bool is_named = lineup.whole_catalogue
                              ? spec == Spec(*spec.algorithm) || std::ranges::count(lineup.algorithms, spec) > 0
                              : names_algorithms;
    if (is_named) add(spec.text() + (compares_selectors ? " under " + run.loaded.name : ""));
    if (call.is_selected && (lineup.whole_catalogue || !names_algorithms)) add("selector " + run.loaded.name);
  });
  write_file(path, sweep::bench_page(rows, std::string(name_of(lineup.collective)),
                                     "Simulated on " + runs.front().cluster.platform->name));
}

void print_bench_times(const std::vector<TimedCall>& calls, bool compares, const std::string& selector) {
  std::vector<std::string> headings = {">bytes", ">time", ">messages", "algorithm"};
  if (compares) headings.insert(headings.begin() + 2, ">vs best");
  Table table(headings);
  std::vector<std::string> notes;
  const auto note = [&](const std::string& text) {
    if (std::ranges::count(notes, text) == 0) notes.push_back(text);
  };
  const TimedCall* best = nullptr;
  for (const TimedCall& call : calls) {
    if (!call.left_out.empty()) {
      note(fmt::format("left out: {} ({})", call.algorithm, call.left_out));
      continue;
    }
    const bool is_best = best == nullptr || best->bytes != call.bytes;
    if (is_best) best = &call;
    const Seconds seconds = call.prediction.seconds;
    std::vector<std::string> cells = {is_best ? exact_bytes(call.bytes) : "", readable_seconds(seconds),
                                      std::to_string(call.prediction.messages), call.algorithm};
    if (compares) {
      const Seconds least = best->prediction.seconds;
      cells.insert(cells.begin() + 2, least > 0 ? fmt::format("{:.2f}", seconds / least) : "-");
      if (call.is_selected) cells.back() += fmt::format("  <- {}", selector);
    }
    table.add_row(cells);
    if (const std::string text = call.plan->decision().spec.substitution(); !text.empty()) note("note: " + text);
    if (const std::string why = report::fallback_note(*call.plan); !why.empty()) {
      note(fmt::format("fallback: {}, {}", call.algorithm, why));
    }
  }
  fmt::print("{}{}", table.text(), notes.empty() ? "" : "\n");
  for (const std::string& text : notes) fmt::print("{}\n", text);
}

void print_bench_traffic(const TimedCall& call, const Cluster& cluster) {
  constexpr std::size_t links_shown = 5;
  Table pairs({">from", ">to", ">messages", ">bytes"});
  for (const Traffic::Pair& pair : call.traffic->pairs()) {
    pairs.add_row({std::to_string(pair.from), std::to_string(pair.to), std::to_string(pair.messages),
                   std::to_string(pair.bytes)});
  }
  fmt::print("\nTraffic of {} at {}\n{}", call.algorithm, readable_bytes(call.bytes), pairs.text());
  const std::vector<Traffic::LinkLoad> loads = call.traffic->link_loads(*cluster.platform, cluster.placement);
  Table links({"busiest links", ">carried", ">at full speed"});
  for (const Traffic::LinkLoad& load : std::span(loads).first(std::min(links_shown, loads.size()))) {
    links.add_row({cluster.platform->link_name(load.link), readable_bytes(load.bytes), readable_seconds(load.busy)});
  }
  if (!loads.empty()) fmt::print("\n{}", links.text());
}

void print_bench_run(const BenchRun& run, const Lineup& lineup, const SelectorOptions& selection) {
  const Layout layout = run.layout;
  fmt::print("{} on {} rank{}, {} node{} of {}, selector {}\n\n", name_of(lineup.collective), layout.size(),
             layout.size() == 1 ? "" : "s", layout.nodes(), layout.nodes() == 1 ? "" : "s", run.cluster.platform->name,
             run.loaded.name);
  const bool is_forced = std::ranges::any_of(selection.forced, [&](const std::string& setting) {
    return parse_collective(setting.substr(0, setting.find('='))) == lineup.collective;
  });
  print_bench_times(run.calls, lineup.whole_catalogue || lineup.algorithms.size() > 1,
                    is_forced ? "forced" : run.loaded.name);
  for (const TimedCall& call : run.calls) {
    if (call.traffic && call.left_out.empty()) print_bench_traffic(call, run.cluster);
  }
}

// Every job is placed, and every selector loaded, before the first is timed.
BenchRuns prepare_runs(const BenchOptions& options) {
  std::vector<JobSize> sizes = options.sizes.jobs();
  if (sizes.empty()) sizes.emplace_back();
  std::vector<std::string> selectors = listed_names("--selector", {options.selection.selector});
  if (selectors.empty()) selectors.emplace_back();
  SelectorOptions selection = options.selection;
  BenchRuns runs;
  for (const JobSize size : sizes) {
    for (const std::string& selector : selectors) {
      selection.selector = selector;
      const Rank ranks = runs.emplace_back(options.cluster, size, selection).layout.size();
      if (options.root < 0 || options.root >= ranks) {
        throw InputError(fmt::format("--root {} is not a rank: give 0 to {}", options.root, ranks - 1));
      }
    }
  }
  return runs;
}

int bench(BenchOptions options) {
  const Lineup lineup = take_lineup(options);
  if (!options.report.empty()) {
    if (!options.report.ends_with(".html")) throw InputError("--report must end in .html; see also --json and --csv");
    claim_output(options.report);
    check_writable(options.report);
  }
  BenchRuns runs = prepare_runs(options);
  if (options.root != 0 && !has_root(lineup.collective)) {
    throw InputError(fmt::format("{} has no root: leave out --root", name_of(lineup.collective)));
  }
  for (BenchRun& run : runs) {
    run.calls = time_calls(*run.cluster.platform, run.cluster.placement, run.layout, *run.loaded.selector, lineup);
    const CallExtent largest{run.layout.nodes(), run.layout.most_per_node(), std::ranges::max(lineup.sizes)};
    const std::string accuracy = accuracy_note(run.cluster.platform->calibration, largest);
    if (options.json || options.csv) {
      fmt::print(stderr, "{}", accuracy);
      continue;
    }
    if (&run != &runs.front()) fmt::print("\n");
    print_bench_run(run, lineup, options.selection);
    if (!accuracy.empty()) fmt::print("\n{}", accuracy);
    std::fflush(stdout);
  }
  if (options.json) print_bench_json(runs);
  if (options.csv) print_bench_csv(runs, lineup);
  if (!options.report.empty()) write_bench_page(runs, lineup, options.report);
  return 0;
}

Command::Action define_bench(CLI::App& command) {
  auto options = std::make_shared<BenchOptions>();
  command.add_option("COLLECTIVE", options->collective, "The collective to time, such as allreduce")->required();
  options->sizes.add_to(command);
  options->cluster.add_all_but_counts_to(command);
  options->selection.add_to(command);
  command.get_option("--selector")->type_name("NAME|FILE,...");
  command.get_option("--algorithm")
      ->description("The algorithm to time, several to compare, or `all`; COLLECTIVE=SPEC overrides the selector")
      ->type_name("SPEC|all");
  command.add_option("--bytes", options->bytes, "Sizes of the vector, or of one block; 4..1MiB doubles")
      ->type_name("B[,B...]")
      ->capture_default_str();
  command.add_option("--root", options->root, "The root of a bcast, reduce, gather or scatter")->type_name("RANK");
  command.add_flag("--traffic", options->traffic, "Add the messages and bytes between each pair of ranks");
  command.add_flag("--json", options->json, "Print JSON");
  command.add_flag("--csv", options->csv, "Print the CSV of `tutti measure`")->excludes("--json", "--traffic");
  command.add_option("--report", options->report, "Write a page with the curves")->type_name("F.html");
  return [options] { return bench(*options); };
}

const Command bench_command("bench", "Time one collective on a simulated cluster, with no program",
                            "tutti bench allreduce -np 1024 --ppn 16 --bytes 8,1MiB --algorithm all", define_bench);

}  // namespace
}  // namespace tutti::cli
