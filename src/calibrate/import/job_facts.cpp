#include "calibrate/import/job_facts.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "platform/limits.hpp"
#include "support/text.hpp"

namespace tutti::calibrate {
namespace {

// The longest name that fits, since "allreduce" holds "reduce".
std::optional<Collective> collective_within(const std::string& text) {
  std::optional<Collective> found;
  for (const Collective collective : all_collectives) {
    const std::string name(name_of(collective));
    if (absl::StrContains(text, name) && (!found || name.size() > name_of(*found).size())) found = collective;
  }
  return found;
}

// Of np64, 64np or np_64.
std::optional<Rank> number_beside(const std::vector<std::string>& words, std::initializer_list<std::string_view> keys) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    for (const std::string_view key : keys) {
      std::optional<std::int64_t> number;
      if (word.starts_with(key)) number = whole_number(word.substr(key.size()));
      if (!number && word.ends_with(key)) number = whole_number(word.substr(0, word.size() - key.size()));
      const bool follows_number = i > 0 && whole_number(words[i - 1]);  // which it may belong to
      if (word == key && i + 1 < words.size() && !follows_number) number = whole_number(words[i + 1]);
      if (number && *number <= most_ranks) return static_cast<Rank>(*number);
    }
  }
  return std::nullopt;
}

JobFacts facts_in_part(const std::string& part) {
  const std::string name = lower_trimmed(part);
  const std::vector<std::string> words = split_fields(name, "_-.=, ");
  const std::optional<Rank> algorithm = number_beside(words, {"alg", "algo", "algorithm"});
  return {.collective = collective_within(name),
          .algorithm = algorithm ? std::to_string(*algorithm) : "",
          .ranks = number_beside(words, {"np", "ranks", "procs", "nprocs", "tasks", "ntasks"}).value_or(0),
          .ranks_per_node = number_beside(words, {"ppn"}).value_or(0),
          .nodes = number_beside(words, {"nodes", "nnodes"}).value_or(0)};
}

}  // namespace

void JobFacts::fill_from(const JobFacts& other) {
  if (!collective) collective = other.collective;
  if (algorithm.empty()) algorithm = other.algorithm;
  if (ranks == 0) ranks = other.ranks;
  derive();
  if (ranks_per_node == 0) ranks_per_node = other.ranks_per_node;
  if (nodes == 0) nodes = other.nodes;
  derive();
}

void JobFacts::derive() {
  if (ranks == 0) ranks = within_limit(std::int64_t{nodes} * ranks_per_node, most_ranks, "ranks");
  if (ranks_per_node == 0 && nodes > 0) ranks_per_node = (ranks + nodes - 1) / nodes;
}

std::string library_algorithm(const std::string& name, const std::string& vendor) {
  std::string word = lower_trimmed(name);
  const std::optional<std::int64_t> number = whole_number(word);
  if ((number == 0 && vendor != "intel") || word == "default" || word == "openmpi:0") return "native";
  if (number) return fmt::format("native:{}:{}", vendor, *number);
  const bool is_vendors = word.find(':') < word.find('(') && !word.starts_with("native:") && !word.starts_with("smpi:");
  return is_vendors ? "native:" + word : word;
}

JobFacts facts_in_script_path(const std::string& path) {
  const std::vector<std::string> words = trimmed_parts(std::filesystem::path(path).stem().string(), "_");
  if (words.size() != 3 || !whole_number(words[0]) || !words[2].starts_with("run")) return {};
  const std::optional<Rank> ranks = number_beside({words[1]}, {"ranks"});
  return ranks ? JobFacts{.algorithm = "openmpi:" + words[0], .ranks = *ranks} : JobFacts();
}

JobFacts facts_in_name(const std::string& path) {
  const std::filesystem::path file(path);
  JobFacts facts = facts_in_part(file.filename());
  facts.fill_from(facts_in_part(file.parent_path().filename()));
  return facts;
}

std::string facts_text(const JobFacts& facts) {
  std::vector<std::string> parts;
  if (facts.collective) parts.emplace_back(name_of(*facts.collective));
  if (!facts.algorithm.empty()) parts.push_back("algorithm " + facts.algorithm);
  if (facts.ranks > 0) parts.push_back(fmt::format("{} ranks", facts.ranks));
  if (facts.ranks_per_node > 0) parts.push_back(fmt::format("{} per node", facts.ranks_per_node));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace tutti::calibrate
