#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "collective/spec.hpp"
#include "support/quantity.hpp"
#include "support/table.hpp"

namespace tutti::cli {
namespace {

struct ListOptions {
  std::string collective;
  bool json = false;
  bool markdown = false;
};

struct EntryField {
  std::string_view label;
  std::string text;
};

// What there is to say of an algorithm beyond its summary and cost. `quote` goes around whatever a user can type.
std::vector<EntryField> entry_fields(const Algorithm& algorithm, std::string_view quote) {
  const auto typed = [&](std::string_view text) { return fmt::format("{0}{1}{0}", quote, text); };
  std::vector<EntryField> fields{{"origin", std::string(algorithm.origin)}};
  for (const Parameter& parameter : algorithm.parameters) {
    const auto value = [&](std::int64_t n) { return parameter.is_bytes ? exact_bytes(n) : std::to_string(n); };
    const bool is_open = parameter.most >= std::numeric_limits<std::int32_t>::max();
    const std::string setting = typed(fmt::format("{}={}", parameter.name, value(parameter.default_value)));
    fields.push_back({"parameter", fmt::format("{}, from {} {}", setting, value(parameter.least),
                                               is_open ? "up" : "to " + value(parameter.most))});
  }
  for (const Phase& phase : algorithm.phases) {
    fields.push_back(
        {"phase", fmt::format("{}, any {} algorithm", typed(fmt::format("{}={}", phase.name, phase.default_value)),
                              name_of(phase.collective))});
  }
  std::vector<std::string_view> needs;
  needs.reserve(algorithm.needs.size());
  for (const Requirement& need : algorithm.needs) needs.push_back(need.text);
  if (!needs.empty()) {
    const std::string_view fallback =
        algorithm.fallback.empty() ? algorithms_of(algorithm.collective).front().name : algorithm.fallback;
    fields.push_back({"needs", fmt::format("{}; otherwise {} runs", fmt::join(needs, " and "), typed(fallback))});
  }
  std::map<std::string_view, std::vector<std::string>> aliases_by_settings;
  for (const Alias& alias : algorithm.aliases) aliases_by_settings[alias.settings].push_back(typed(alias.name));
  for (const auto& [settings, names] : aliases_by_settings) {
    fields.push_back({names.size() == 1 ? "alias" : "aliases",
                      fmt::format("{}{}", fmt::join(names, ", "), settings.empty() ? "" : " with " + typed(settings))});
  }
  return fields;
}

constexpr std::string_view cost_legend =
    R"(Rounds are messages that follow one another, and bytes the most that one rank sends or receives. P ranks lie on
N nodes of L each; n is the vector (bcast, reduce, allreduce and the scans) or one block, S its segments, and k the
radix. A phase's name stands for its own cost. A segment or window of 0 sets no limit.
)";

void print_overview() {
  Table table({"collective", "algorithm", "summary"});
  for (const Collective collective : all_collectives) {
    for (const Algorithm& entry : algorithms_of(collective)) {
      table.add_row({std::string(name_of(collective)), std::string(entry.name), std::string(entry.summary)});
    }
  }
  fmt::print("{}\nFor parameters, phases, needs and vendors' names: tutti list COLLECTIVE\n", table.text());
}

void print_entries(Collective collective) {
  for (const Algorithm& entry : algorithms_of(collective)) {
    fmt::print("{}\n  {}\n  {:<10} rounds: {}; bytes: {}\n", entry.name, entry.summary, "cost", entry.rounds,
               entry.bytes);
    for (const EntryField& field : entry_fields(entry, "")) fmt::print("  {:<10} {}\n", field.label, field.text);
    fmt::print("\n");
  }
  fmt::print("{}Write settings as NAME(SETTING=VALUE,...). A phase that is auto is left to the selector.\n",
             cost_legend);
}

constexpr std::string_view reference_heading = R"(# Algorithms

<!-- Generated from the catalogue: tutti list --markdown > docs/algorithms.md -->

Force one with `--algorithm COLLECTIVE=SPEC`. A SPEC is a name or a vendor's alias, with any settings in parentheses:
`NAME(SETTING=VALUE,...)`. Settings are shown here with their standard values. A phase is a collective that the
algorithm runs as a part of itself; its value is another SPEC, and `auto` leaves it to the selector.

)";

void print_reference(const std::vector<Collective>& collectives) {
  const auto as_text = [](std::string_view text) {
    return absl::StrReplaceAll(std::string(text), {{"|", "\\|"}, {"*", "\\*"}, {"<", "\\<"}});
  };
  std::vector<std::string> links;
  links.reserve(collectives.size());
  for (const Collective collective : collectives) links.push_back(fmt::format("[{0}](#{0})", name_of(collective)));
  fmt::print("{}{}\n{}\n", reference_heading, cost_legend, fmt::join(links, " ·\n"));
  for (const Collective collective : collectives) {
    fmt::print("\n## {}\n\n| Algorithm | Rounds | Bytes |\n| --- | --- | --- |\n", name_of(collective));
    for (const Algorithm& entry : algorithms_of(collective)) {
      fmt::print("| `{}` | {} | {} |\n", entry.name, as_text(entry.rounds), as_text(entry.bytes));
    }
    for (const Algorithm& entry : algorithms_of(collective)) {
      fmt::print("\n### {} `{}`\n\n{}\n\n", name_of(collective), entry.name, as_text(entry.summary));
      for (const EntryField& field : entry_fields(entry, "`")) fmt::print("- {}: {}\n", field.label, field.text);
    }
  }
}

nlohmann::ordered_json entry_as_json(const Algorithm& entry) {
  using Json = nlohmann::ordered_json;
  Json json{{"collective", name_of(entry.collective)},
            {"name", entry.name},
            {"aliases", Json::array()},
            {"summary", entry.summary},
            {"origin", entry.origin},
            {"rounds", entry.rounds},
            {"bytes", entry.bytes},
            {"parameters", Json::array()},
            {"phases", Json::array()},
            {"needs", Json::array()}};
  for (const Alias& alias : entry.aliases) json["aliases"].push_back(alias.name);
  for (const Parameter& p : entry.parameters) {
    json["parameters"].push_back(
        {{"name", p.name}, {"standard", p.default_value}, {"least", p.least}, {"most", p.most}});
  }
  for (const Phase& p : entry.phases) {
    json["phases"].push_back({{"name", p.name}, {"collective", name_of(p.collective)}, {"standard", p.default_value}});
  }
  for (const Requirement& need : entry.needs) json["needs"].push_back(need.text);
  return json;
}

int run_list(const ListOptions& options) {
  std::vector<Collective> collectives(all_collectives.begin(), all_collectives.end());
  if (!options.collective.empty()) collectives = {parse_collective(options.collective)};
  if (options.json) {
    auto entries = nlohmann::ordered_json::array();
    for (const Collective collective : collectives) {
      for (const Algorithm& entry : algorithms_of(collective)) entries.push_back(entry_as_json(entry));
    }
    fmt::print("{}\n", entries.dump(2));
  } else if (options.markdown) {
    print_reference(collectives);
  } else if (options.collective.empty()) {
    print_overview();
  } else {
    print_entries(collectives.front());
  }
  return 0;
}

Command::Action define_list(CLI::App& command) {
  const auto options = std::make_shared<ListOptions>();
  command.add_option("COLLECTIVE", options->collective, "Describe this collective's algorithms in full");
  CLI::Option* json = command.add_flag("--json", options->json, "Print JSON");
  command.add_flag("--markdown", options->markdown, "Print the reference page")->excludes(json);
  return [options] { return run_list(*options); };
}

const Command list_command("list", "List the algorithms, their settings and vendors' names for them",
                           "tutti list allreduce", define_list);

}  // namespace
}  // namespace tutti::cli
