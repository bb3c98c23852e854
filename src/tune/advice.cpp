#include "tune/advice.hpp"

#include <fmt/format.h>

#include "support/quantity.hpp"
#include "tune/library.hpp"

namespace tutti::tune {
namespace {

// What takes these calls in the user's library, unless the model stands for it or its rows correct the model.
std::string_view unknown_default(const TuningCase& tuning_case, const TuneRequest& request, const Evidence& evidence) {
  const Vendor* vendor = find_vendor(evidence.library);
  // Whoever names a selector says that this is their default.
  if (vendor == nullptr || !request.selector.empty() || evidence.library != vendor->name) return "";
  const auto part_at = [&](const TuningCase& other) {
    return vendor->unmodelled_default(other.collective, other.job.layout());
  };
  for (const TuningCase& measured : evidence.near(tuning_case)) {
    const bool times_default = std::ranges::any_of(evidence.of(measured), &Candidate::is_default, &Series::candidate);
    if (times_default && part_at(measured) == part_at(tuning_case)) return "";
  }
  return part_at(tuning_case);
}

std::string launcher_for(const Job& job, const Evidence& evidence) {
  const Vendor* vendor = find_vendor(evidence.library);
  return fmt::format(fmt::runtime(vendor != nullptr ? vendor->launcher : "mpirun -np {ranks}"),
                     fmt::arg("ranks", job.ranks), fmt::arg("ranks_per_node", job.ranks_per_node));
}

}  // namespace

// Tutti's own rules serve any library, so their gain is given against a model, which is named.
bool knows_default(const TuningCase& tuning_case, const TuneRequest& request, const Target& target,
                   const Evidence& evidence) {
  return target.library().empty() || unknown_default(tuning_case, request, evidence).empty();
}

Basis basis_of(const TunedCall& call, const TuneRequest& request, const Target& target, const Evidence& evidence) {
  if (!knows_default(call.tuning_case, request, target, evidence)) return Basis::none;
  const Candidate& pick = call.pick.candidate;
  // Tutti's rules run its own implementation, whoever's was timed.
  const bool runs_as_timed = pick.is_default() || pick.library == target.library();
  const bool has_rows = evidence.has_row(call.tuning_case, pick, call.bytes) &&
                        evidence.has_row(call.tuning_case, default_of(evidence.library, "native"), call.bytes);
  return runs_as_timed && has_rows ? Basis::measured : Basis::predicted;
}

std::vector<std::string> notes_on_gains(const Tuning& tuning, const TuneRequest& request, const Evidence& evidence) {
  std::map<std::string_view, std::set<std::string_view>> unknown;  // the collectives that each such part takes
  std::optional<Job> largest_unconfirmed;
  for (const TunedCall& call : tuning.calls) {
    const std::string_view part = unknown_default(call.tuning_case, request, evidence);
    if (!part.empty()) unknown[part].insert(name_of(call.tuning_case.collective));
    if (call.basis != Basis::measured && !call.pick.candidate.is_default()) {
      largest_unconfirmed = std::max(largest_unconfirmed.value_or(Job()), call.tuning_case.job);
    }
  }
  std::vector<std::string> notes;
  notes.reserve(unknown.size());
  for (const auto& [part, collectives] : unknown) {
    const std::string_view model = find_vendor(evidence.library)->current_selector;
    notes.push_back(
        fmt::format("there is no figure against {}, which decides {} by default and may be faster than the picks; {}",
                    part, fmt::join(collectives, ", "),
                    model == evidence.library ? "it is not modelled" : fmt::format("--selector {} models it", model)));
  }
  if (largest_unconfirmed && request.launcher.empty()) {
    notes.push_back(fmt::format("to measure the gains, add --confirm {}",
                                shell_word(launcher_for(*largest_unconfirmed, evidence))));
  }
  if (const Vendor* vendor = find_vendor(evidence.library)) {
    if (request.selector.empty() && evidence.library != vendor->name) {
      notes.push_back(fmt::format("the default is that of {}; --selector names another release",
                                  built_in_rules(evidence.library).description));
    }
    const std::vector<std::string> names = settings_of(*vendor, request.environment, SettingKinds::of_collectives);
    if (!names.empty()) {
      notes.push_back(
          fmt::format("the default is that of the library with nothing set; not modelled: {}", fmt::join(names, ", ")));
    }
  }
  return notes;
}

std::vector<std::string> measuring_commands(const std::vector<Assignment>& assignments, const Target& target,
                                            const Evidence& evidence) {
  const Vendor* vendor = find_vendor(target.library());
  std::vector<std::string> commands;
  for (const Assignment& assignment : assignments) {
    if (!assignment.lacks_rivals) continue;
    const auto& [collective, job, commutative] = assignment.tuning_case;
    std::vector<std::string> sizes;
    std::ranges::transform(assignment.sizes, std::back_inserter(sizes), exact_bytes);
    const std::string command = fmt::format("{} tutti measure {} --bytes {}", launcher_for(job, evidence),
                                            name_of(collective), fmt::join(sizes, ","));
    const std::string stem = fmt::format("{}-{}x{}", name_of(collective), job.ranks, job.ranks_per_node);
    std::vector<std::string> rivals;
    for (const Choice& choice : vendor != nullptr ? target.algorithms(collective) : std::vector<Choice>()) {
      rivals.push_back("native:" + candidate_of(target.library(), choice).label);
    }
    if (vendor == nullptr) {
      commands.push_back(fmt::format("{} -o {}.csv", command, stem));
    } else if (vendor->forces_at_start_up) {
      commands.push_back(fmt::format("for a in {}; do {} --candidates $a -o {}-${{a##*:}}.csv; done",
                                     fmt::join(rivals, " "), command, stem));
    } else {
      commands.push_back(fmt::format("{} --candidates native,{} -o {}.csv", command, fmt::join(rivals, ","), stem));
    }
  }
  return commands;
}

}  // namespace tutti::tune
