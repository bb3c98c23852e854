#include "tune/targets/target.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tune/library.hpp"

namespace tutti::tune {

std::vector<Choice> Target::algorithms(Collective collective) const {
  std::vector<Choice> choices = vendor_table(library(), collective).names;
  if (library().empty()) {
    for (const Algorithm& entry : algorithms_of(collective)) choices.push_back({Spec(entry)});
  }
  // The time of a stand-in says nothing about the real algorithm.
  std::erase_if(choices,
                [&](const Choice& choice) { return !objection(choice).empty() || !choice.spec.stands_in_for.empty(); });
  std::ranges::stable_sort(choices, {}, &Choice::number);
  return choices;
}

std::string Target::objection(const Choice& choice) const {
  if (library().empty()) return "";
  if (std::string danger = danger_of(choice); !danger.empty()) return danger;
  const Algorithm& algorithm = *choice.spec.algorithm;
  const Spec& defaults = find_name(vendor_table(library(), algorithm.collective), choice.listed)->spec;
  for (std::size_t i = 0; i < algorithm.parameters.size(); ++i) {
    const std::string_view name = algorithm.parameters[i].name;
    if (choice.spec.parameters[i] != defaults.parameters[i] && !can_set(choice, name)) {
      return fmt::format("its {} cannot be set there", name);
    }
  }
  return "";
}

bool Target::chooses_by_size(Collective collective) const {
  return collective != Collective::barrier && !has_private_counts(collective);
}

std::unique_ptr<Target> make_target(const std::string& name, Promises promises) {
  const std::string wanted = lower_trimmed(name);
  if (wanted == "tutti") return tutti_target();
  using Exporter = std::unique_ptr<Target> (*)(Promises);
  static const std::map<std::string_view, Exporter> exporters = {{"intel", intel_target},
                                                                 {"mpich", mpich_target},
                                                                 {"mvapich", mvapich_target},
                                                                 {"mvapich2", mvapich2_target},
                                                                 {"openmpi", openmpi_target}};
  const Vendor* vendor = find_vendor(wanted);
  if (vendor != nullptr && exporters.contains(vendor->name)) return exporters.at(vendor->name)(promises);
  std::vector<std::string> known = {"tutti"};
  for (const auto& [vendor_name, exporter] : exporters) known.emplace_back(vendor_name);
  throw InputError(unknown_name("target", name, known));
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,/:@%").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return '\'' + absl::StrReplaceAll(std::string(text), {{"'", "'\\''"}}) + '\'';
}

}  // namespace tutti::tune
