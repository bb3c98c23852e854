#include "tune/targets/mpich_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>

#include "support/quantity.hpp"
#include "tune/targets/coverage.hpp"

namespace tutti::tune {
namespace {

// How MPICH asks about one of Tutti's properties. For a number, `yes` takes an inclusive bound.
struct Question {
  std::string_view property;
  std::string_view yes;
  std::string_view no;
};

constexpr std::array<Question, 14> mpich_questions = {{
    {"ranks", "comm_size<={}", "comm_size=any"},
    {"ppn", "comm_avg_ppn<={}", "comm_size=any"},
    {"bytes", "avg_msg_size<={}", "avg_msg_size=any"},
    {"total_bytes", "total_msg_size<={}", "total_msg_size=any"},
    {"count", "count<pow2", "count=any"},
    {"nodes", "comm_size=node_comm_size", "comm_size=any"},
    {"power_of_two", "comm_size=pow2", "comm_size=any"},
    {"parent", "comm_hierarchy=parent", "comm_hierarchy=any"},
    {"flat", "comm_hierarchy=flat", "comm_hierarchy=any"},
    {"node_consecutive", "is_node_consecutive=yes", "is_node_consecutive=no"},
    {"commutative", "is_commutative=yes", "is_commutative=no"},
    {"builtin_operation", "is_op_built_in=yes", "is_op_built_in=no"},
    {"in_place", "is_sendbuf_inplace=yes", "is_sendbuf_inplace=no"},
    {"equal_blocks", "is_block_regular=yes", "is_block_regular=no"},
}};

// "The answer is at most `bound`", or its opposite. A question without a number has the answers 0 for yes and 1 for no.
struct TreeTerm {
  const Question* question;
  std::int64_t bound;
  bool wanted;
};

struct TreeRule {
  std::vector<TreeTerm> terms;
  const MpichLeaf* leaf;
};

const Question* question_about(const std::string& property) {
  const auto* found = std::ranges::find(mpich_questions, property, &Question::property);
  if (found == mpich_questions.end()) throw std::logic_error("MPICH cannot ask about " + property);
  return found;
}

void add_terms(std::vector<TreeTerm>& terms, const Comparison& test) {
  const std::string property = test.left.text();
  const bool is_flag = test.if_equal && !test.if_less && !test.if_greater;
  // A communicator is the user's own if it is a parent or flat; conditions name the first case themselves.
  if (property == "phase") return;
  if (property == "among_leaders") return terms.push_back({question_about("flat"), 0, true});
  const Question* question = question_about(property);
  if (property == "count") return terms.push_back({question, 0, test.if_less});
  if (property == "nodes") return terms.push_back({question, 0, !test.if_greater});
  const std::int64_t number = parse_bytes(test.right.text());
  if (is_flag) return terms.push_back({question, 0, number == 1});
  const std::int64_t bound = test.if_less == test.if_equal ? number : number - 1;
  terms.push_back({question, std::min(bound, 2 * GiB - 1), test.if_less});
}

// The rules that can still match once a term is known to hold, less what it answers.
std::vector<TreeRule> given(const std::vector<TreeRule>& rules, const TreeTerm& known) {
  const auto is_answered = [&](const TreeTerm& term) {
    return term.question == known.question && (known.wanted ? term.bound >= known.bound : term.bound <= known.bound);
  };
  const auto is_refuted = [&](const TreeTerm& term) { return is_answered(term) && term.wanted != known.wanted; };
  std::vector<TreeRule> rest;
  for (const TreeRule& rule : rules) {
    if (std::ranges::none_of(rule.terms, is_refuted)) std::erase_if(rest.emplace_back(rule).terms, is_answered);
  }
  return rest;
}

struct TreeBranch {
  std::string key;
  std::vector<TreeBranch> branches;
  std::string parameters;  // of a leaf

  bool operator==(const TreeBranch&) const = default;
};

std::vector<TreeBranch> branches_of(const std::vector<TreeRule>& rules) {
  if (rules.at(0).terms.empty()) return {{.key = rules[0].leaf->key, .parameters = rules[0].leaf->parameters}};
  const auto [question, bound, wanted] = rules[0].terms.front();
  std::vector<TreeBranch> yes = branches_of(given(rules, {question, bound, true}));
  std::vector<TreeBranch> no = branches_of(given(rules, {question, bound, false}));
  if (yes == no) return yes;
  std::vector<TreeBranch> branches = {{fmt::format(fmt::runtime(question->yes), bound), std::move(yes)}};
  if (no.back().key != question->no) no = {{std::string(question->no), std::move(no)}};
  std::ranges::move(no, std::back_inserter(branches));
  return branches;
}

std::string json_of(const std::vector<TreeBranch>& branches, int indent) {
  if (branches.size() == 1) return fmt::format(R"({{ "{}": {{{}}} }})", branches[0].key, branches[0].parameters);
  std::string text;
  for (const auto& [key, below, parameters] : branches) {
    text +=
        fmt::format("{}\n{:{}}\"{}\": {}", text.empty() ? '{' : ',', "", indent + 2, key, json_of(below, indent + 2));
  }
  return fmt::format("{}\n{:{}}}}", text, "", indent);
}

}  // namespace

std::string mpich_tree(const std::vector<MpichLeaf>& leaves, int indent) {
  std::vector<TreeRule> rules;
  for (const MpichLeaf& leaf : leaves) {
    TreeRule& rule = rules.emplace_back(std::vector<TreeTerm>(), &leaf);
    for (const Comparison& test : leaf.when.comparisons()) add_terms(rule.terms, test);
  }
  return json_of(branches_of(rules), indent);
}

}  // namespace tutti::tune
