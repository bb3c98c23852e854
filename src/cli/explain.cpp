#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "cli/cluster_options.hpp"
#include "cli/selector_options.hpp"
#include "search/load.hpp"
#include "search/size_class.hpp"
#include "select/explanation.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace tutti::cli {
namespace {

struct ExplainOptions {
  std::string collective;
  ClusterOptions cluster;
  SelectorOptions overrides;
  std::vector<std::string> selectors;
  std::string bytes;
  std::optional<Count> count;
  std::optional<Bytes> type_size;
  bool non_commutative = false;
  bool user_operation = false;
  bool in_place = false;
  bool json = false;
};

nlohmann::ordered_json explanation_json(const Explanation& explanation) {
  const Decision& decision = explanation.decision;
  nlohmann::ordered_json object = {{"collective", name_of(explanation.shape.collective)},
                                   {"ranks", explanation.shape.size()},
                                   {"lookup_bytes", decision.lookup_bytes},
                                   {"listed", decision.listed},
                                   {"algorithm", explanation.algorithm.text()},
                                   {"rule", decision.source},
                                   {"fallbacks", nlohmann::json::array()},
                                   {"phases", nlohmann::json::array()}};
  if (!explanation.phase.empty()) object["phase"] = explanation.phase;
  if (!decision.spec.substitution().empty()) object["stand_in"] = decision.spec.substitution();
  for (const Fallback& fallback : decision.fallbacks) {
    object["fallbacks"].push_back({{"passed_over", fallback.passed_over.text()}, {"reason", fallback.reason}});
  }
  for (const Explanation& inner : explanation.phases) object["phases"].push_back(explanation_json(inner));
  return object;
}

std::string titled(const std::string& selector) {
  const std::string name = lower_trimmed(selector);
  if (std::ranges::count(built_in_selectors(), name) == 0) return selector;
  if (name == default_selector) return name + " (a search for the quickest on this platform)";
  return fmt::format("{} ({})", name, built_in_rules(name).description);
}

class Explainer {
 public:
  explicit Explainer(const ExplainOptions& options) : options_(options) {
    like_.collective = parse_collective(options.collective);
    place_ranks();
    describe_call();
    load_selectors();
  }

  void print() const {
    const bool whole_table = has_size() && options_.bytes.empty() && !options_.count;
    const bool as_table = whole_table || (has_size() && !options_.json && is_one_range());
    if (!options_.bytes.empty() || options_.count) sizes();  // refuses a bad one even where no size matters
    const std::vector<SizeRange> rows =
        as_table ? table_rows() : rows_for(has_size() ? sizes() : std::vector<Bytes>{0});
    if (options_.json) return print_json(rows, as_table);
    if (as_table || rows.size() > 1) return print_table(rows, whole_table);
    fmt::print("{}{} on {}\n", name_of(like_.collective), has_size() ? fmt::format(" of {} bytes", rows[0].first) : "",
               placement_text());
    for (std::size_t i = 0; i < names_.size(); ++i) {
      fmt::print("\n{}\n{}", titled(names_[i]), explanation_text(rows[0].by_selector[i]));
    }
  }

 private:
  // A rule depends on the placement alone, so it needs a platform only to find that out.
  void place_ranks() {
    const ClusterOptions& given = options_.cluster;
    if (given.ranks > 0 && given.ranks_per_node > 0 && given.platform.empty() && given.hostfile.empty() &&
        given.cfg.empty() && given.overrides.empty() && given.map_by == MapBy::core) {
      like_.layout = Layout::in_blocks(given.ranks, given.ranks_per_node);
      return;
    }
    cluster_ = given.load();
    like_.layout = nodes_.emplace(cluster_.placement).layout();
  }

  void describe_call() {
    const Collective collective = like_.collective;
    if ((options_.non_commutative || options_.user_operation) && !reduces(collective)) {
      throw InputError(fmt::format("{} has no operation; leave out the flags that describe one", name_of(collective)));
    }
    like_.in_place = options_.in_place && !has_root(collective);
    if (options_.type_size == 0 && has_size()) throw InputError("--type-size must be at least 1");
    if (!reduces(collective)) return;
    const Bytes element = like_.element_bytes = options_.type_size.value_or(4);
    like_.commutative = !options_.non_commutative;
    like_.builtin_operation = like_.commutative && !options_.user_operation && element <= 8;
  }

  void load_selectors() {
    for (const std::string& given : options_.selectors) {
      std::error_code ignored;
      const bool is_file = std::filesystem::exists(given, ignored);
      const auto names = lower_trimmed(given) == "all" ? built_in_selectors()
                         : is_file                     ? std::vector{given}
                                                       : split_fields(given, ",");
      names_.insert(names_.end(), names.begin(), names.end());
    }
    if (names_.empty()) names_.emplace_back();
    SelectorOptions chosen = options_.overrides;
    std::set<std::string> warned;
    for (std::string& name : names_) {
      chosen.selector = name;
      SelectorSettings settings = chosen.settings(cluster_);
      settings.warn = [&, warn = settings.warn](const std::string& message) {
        if (warned.insert(message).second) warn(message);
      };
      name = selector_name(settings);
      const RuleSelector& rules = rules_.emplace_back(load_rules(settings));
      if (search::rests_on_search(rules.layers())) {
        if (!cluster_.platform) cluster_ = options_.cluster.load();
        selectors_.push_back(search::load_selector_for(*cluster_.platform, cluster_.placement, settings).selector);
      } else {
        selectors_.push_back(std::make_unique<RuleSelector>(rules));
      }
    }
  }

  bool has_size() const { return like_.collective != Collective::barrier && !has_private_counts(like_.collective); }

  bool is_one_range() const {
    return options_.bytes.find("..") != std::string::npos && options_.bytes.find(',') == std::string::npos;
  }

  std::vector<Bytes> sizes() const {
    if (!options_.count) return parse_byte_list(options_.bytes);
    const Bytes element = options_.type_size.value_or(like_.element_bytes);
    if (element > 0 && *options_.count > largest_size / element)
      throw InputError("--count times --type-size is past 1024TiB");
    return {*options_.count * element};
  }

  std::vector<SizeRange> table_rows() const {
    if (options_.bytes.empty()) {
      // An alltoall holds a block for each pair of ranks, and their total must stay within 64 bits.
      const Bytes fitting =
          (Bytes{1} << 60) / like_.size() / (like_.collective == Collective::alltoall ? like_.size() : 1);
      return table_between(1, std::min(largest_tabled, fitting));
    }
    const Bytes first = sizes().front();
    const Bytes last = parse_bytes(trimmed_parts(options_.bytes, "..").back());
    if (last - last % like_.element_bytes < first) return rows_for(sizes());
    return table_between(first, last);
  }

  std::vector<SizeRange> table_between(Bytes first, Bytes last) const {
    std::set<Count> stops = stops_of(rules_, like_);
    if (std::ranges::any_of(rules_, search::rests_on_search, &RuleSelector::layers)) {
      for (Bytes size = 1; size <= last; size = search::next_class(size))
        stops.insert((size - 1) / like_.element_bytes + 1);
    }
    std::vector<const Selector*> selectors;
    selectors.reserve(selectors_.size());
    for (const auto& selector : selectors_) selectors.push_back(selector.get());
    return decision_table(selectors, std::move(stops), like_, first, last);
  }

  std::vector<SizeRange> rows_for(const std::vector<Bytes>& sizes) const {
    std::vector<SizeRange> rows;
    for (const Bytes size : sizes) {
      Shape like = like_;
      if (size % like.element_bytes != 0) {
        if (options_.type_size) throw InputError(fmt::format("{} bytes are no whole number of elements", size));
        like.element_bytes = 1;
      }
      SizeRange& row = rows.emplace_back(SizeRange{size, size});
      for (const auto& selector : selectors_) row.by_selector.push_back(explain(*selector, with_bytes(like, size)));
    }
    return rows;
  }

  std::string placement_text() const {
    const Layout& layout = like_.layout;
    return fmt::format("{} ranks, {}{} per node{}{}{}", layout.size(), layout.uniform() ? "" : "up to ",
                       layout.most_per_node(), layout.blocked() ? "" : ", not in blocks",
                       like_.commutative ? like_.builtin_operation ? "" : ", user operation" : ", not commutative",
                       like_.in_place ? ", in place" : "");
  }

  void print_json(const std::vector<SizeRange>& rows, bool as_table) const {
    nlohmann::ordered_json list = nlohmann::ordered_json::array();
    for (const SizeRange& row : rows) {
      for (std::size_t i = 0; i < names_.size(); ++i) {
        nlohmann::ordered_json object = {{"selector", names_[i]}, {"bytes", row.first}};
        if (as_table) object["last_bytes"] = row.last;
        object.update(explanation_json(row.by_selector[i]));
        list.push_back(object);
      }
    }
    const bool single = list.size() == 1 && !as_table;
    fmt::print("{}\n", (single ? list[0] : list).dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
  }

  void print_table(const std::vector<SizeRange>& rows, bool whole_table) const {
    const Bytes element = rows[0].by_selector[0].shape.element_bytes;
    const bool alone = names_.size() == 1;
    std::vector<std::string> headings = {">from", ">to"};
    if (alone) headings.emplace_back("listed");
    headings.insert(headings.end(), names_.begin(), names_.end());
    Table table(headings);
    std::vector<std::string> notes;
    for (const SizeRange& row : rows) {
      std::vector<std::string> cells = {exact_bytes(row.first), exact_bytes(row.last)};
      if (alone) cells.push_back(row.by_selector[0].decision.listed);
      for (const Explanation& explanation : row.by_selector) {
        std::string& cell = cells.emplace_back(explanation.algorithm.text());
        for (const std::string& remark : remarks_on(explanation)) {
          if (std::ranges::count(notes, remark) == 0) notes.push_back(remark);
          cell += fmt::format(" [{}]", std::ranges::find(notes, remark) - notes.begin() + 1);
        }
      }
      table.add_row(cells);
    }
    fmt::print("{} on {}; sizes in bytes{}{}\n\n{}{}", name_of(like_.collective), placement_text(),
               element > 1 ? fmt::format(", with elements of {}", element) : "",
               whole_table ? ", as far as " + exact_bytes(rows.back().last) : "", table.text(),
               notes.empty() ? "" : "\n");
    for (std::size_t i = 0; i < notes.size(); ++i) fmt::print("[{}] {}\n", i + 1, notes[i]);
  }

  static constexpr Bytes largest_tabled = GiB;

  const ExplainOptions& options_;
  Cluster cluster_;
  std::optional<NodeTable> nodes_;
  Shape like_;
  std::vector<std::string> names_;
  std::vector<RuleSelector> rules_;
  std::vector<std::unique_ptr<Selector>> selectors_;
};

Command::Action define_explain(CLI::App& command) {
  auto options = std::make_shared<ExplainOptions>();
  command.add_option("COLLECTIVE", options->collective, "allreduce, bcast, ...")->required();
  options->cluster.add_to(command);
  command
      .add_option("--selector", options->selectors,
                  fmt::format("{}, or a rule file; several, or all, stand side by side",
                              absl::StrJoin(built_in_selectors(), ", ")))
      ->type_name("NAME|FILE,...")
      ->allow_extra_args(false);
  options->overrides.add_overrides_to(command);
  CLI::Option* bytes =
      command.add_option("--bytes", options->bytes,
                         "The vector or one block; a range such as 4..1MiB, or no size, gives the decision table");
  command.add_option("--count", options->count, "Elements in the vector or in one block")
      ->check(CLI::Range(Count{0}, largest_size).description(""))
      ->excludes(bytes);
  command
      .add_option("--type-size", options->type_size,
                  "Bytes in an element (default: 4 in a reduction, else 1); above 8 implies --user-operation")
      ->check(CLI::Range(Bytes{0}, 2 * GiB).description(""));
  command.add_flag("--user-operation", options->user_operation, "The operation is not a predefined one");
  command.add_flag("--non-commutative", options->non_commutative, "The operation is a user's, and does not commute");
  command.add_flag("--in-place", options->in_place, "The call passes MPI_IN_PLACE");
  command.add_flag("--json", options->json, "Print JSON: an object for one size and selector, else an array");
  return [options] {
    Explainer(*options).print();
    return 0;
  };
}

const Command explain_command("explain", "Say which algorithm a library picks, and why",
                              "tutti explain allreduce -np 256 --ppn 16 --selector mvapich2,openmpi --bytes 4..1MiB",
                              define_explain);

}  // namespace
}  // namespace tutti::cli
