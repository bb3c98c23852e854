#pragma once

#include <array>
#include <string>
#include <vector>

#include "select/condition.hpp"
#include "support/lazy.hpp"

// The model that every rule format is read into. docs/rule-files.md describes it for users.
namespace tutti::inline select {

struct Choice {
  Spec spec;                // auto passes the call to the layer below
  std::string listed;       // the vendor's name for it
  std::string note;         // shown wherever it is chosen
  std::int64_t number = 0;  // the vendor's number for it, if any
};

struct Entry {
  Bytes up_to = unbounded;  // inclusive; otherwise at most largest_size
  Choice choice;
  std::size_t line = 0;  // in the layer's file; 0 if it has none
};

// Decides the calls that meet its condition and do not exceed its last entry.
struct Rule {
  Condition when;
  std::vector<Entry> entries;  // by rising size
  std::string origin;          // where it was written, if not in the layer's own file
};

// What a vendor runs instead of a chosen algorithm.
struct Substitution {
  std::string from;  // one of the vendor's names, or else an algorithm of the catalogue; empty for any
  Condition when;
  Choice replacement;  // if it has no segment size, it takes over that of the chosen algorithm
  std::string reason;
};

struct CollectiveRules {
  Product lookup = Product::parse("bytes");  // the size that is held against the entries
  Product scale;                             // multiplies every entry's bound
  std::vector<Choice> names;                 // the vendor's algorithms, known by `listed`
  std::vector<Rule> rules;                   // the first that decides wins
  std::vector<Substitution> substitutions;   // applied in turn to this layer's choices, and to the phases they name
};

// One layer of rules: a file, or a vendor's variables.
struct RuleSet {
  std::string name;  // the file, or what else the rules came from
  std::string description;
  std::string base;  // the selector underneath; may be empty
  std::array<Lazy<CollectiveRules>, all_collectives.size()> collectives;

  CollectiveRules& operator[](Collective collective) { return collectives[index_of(collective)].edit(); }
  const CollectiveRules& operator[](Collective collective) const { return collectives[index_of(collective)].get(); }
};

// A whole selector: the first layer that decides a call wins.
using Layers = std::vector<RuleSet>;

// A rule with one choice for all sizes.
Rule simple_rule(Condition when, Choice choice, std::string origin = "");

// Null if the vendor has no such algorithm.
const Choice* find_name(const CollectiveRules& rules, std::string_view listed);
const Choice* find_number(const CollectiveRules& rules, std::int64_t number);

// Gives a parameter the allowed value nearest to `value`. Does nothing if the algorithm has no such parameter.
void set_parameter(Spec& spec, std::string_view name, std::int64_t value);
// Zero if the algorithm has no such parameter.
std::int64_t parameter_of(const Spec& spec, std::string_view name);

// Equal for layers that decide alike, in any process and whatever their files are called.
std::uint64_t fingerprint_of(const Layers& layers);
std::uint64_t fingerprint_of(const Spec& spec);

}  // namespace tutti::inline select
