#include "tune/contenders.hpp"

#include <fmt/format.h>

#include <sstream>

#include "tune/library.hpp"

namespace tutti::tune {
namespace {

constexpr search::Breadth of_tuning{.reach = 1.25, .refined = 3, .tries_all_settings = true};
constexpr std::size_t most_contenders = 6;

Candidate with_settings(const Target& target, Choice choice, const Spec& settings) {
  choice.spec = settings;
  return candidate_of(target.library(), choice);
}

// A library chooses the phases itself, and may have its own reasons not to run what it is told to.
search::Field field_of_library(const Target& target, const std::vector<Choice>& choices, const Shape& shape) {
  search::Field field;
  for (const Choice& choice : choices) field.algorithms.push_back(choice.spec);
  field.plan = [&](std::size_t entry, const Spec& settings) {
    std::unique_ptr<Plan> plan = plan_of(with_settings(target, choices[entry], settings), shape);
    return plan && plan->decision().spec == settings ? std::move(plan) : nullptr;
  };
  field.can_set = [&](std::size_t entry, std::string_view name) { return target.can_set(choices[entry], name); };
  return field;
}

}  // namespace

std::vector<Candidate> contenders_for(const Target& target, const Timer& timer, const TuningCase& tuning_case,
                                      Bytes bytes) {
  const bool is_own = target.library().empty();
  const Shape shape = timer.shape(tuning_case, bytes);
  const std::vector<Choice> choices = target.algorithms(shape.collective);
  std::string question = fmt::format("explore {} {} {} {} among", name_of(shape.collective), tuning_case.job.text(),
                                     bytes, shape.commutative);
  for (const Choice& choice : choices) question += ' ' + choice.listed;

  std::istringstream answer(timer.memo().recall(question, [&] {
    const search::CostSelector& selector = timer.selector();
    const search::Field field = is_own ? selector.field_for(shape) : field_of_library(target, choices, shape);
    std::string list;
    for (const auto& [entry, spec, cost] :
         first_of(explore(selector.estimator(), field, shape, bytes, of_tuning), most_contenders, 2)) {
      list += fmt::format("{} {} ", entry, (is_own ? field.plan(entry, spec)->full_spec() : spec).text());
    }
    return list;
  }));
  std::vector<Candidate> contenders;
  std::size_t entry = 0;
  for (std::string text; answer >> entry >> text;) {
    contenders.push_back(with_settings(target, is_own ? Choice() : choices[entry], parse_spec(shape.collective, text)));
  }
  return contenders;
}

}  // namespace tutti::tune
