#include "native/backend/forcing.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <optional>

#include "collective/catalogue.hpp"
#include "select/vendors/intel/intel.hpp"

namespace tutti::native {
namespace {

class ControlVariable {
 public:
  explicit ControlVariable(const std::string& name) {
    int index = 0;
    if (PMPI_T_cvar_get_index(name.c_str(), &index) != MPI_SUCCESS) return;
    std::string text(16 * KiB, '\0');
    auto length = static_cast<int>(text.size());
    int unused = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (PMPI_T_cvar_get_info(index, nullptr, &unused, &unused, &type, &enumeration_, text.data(), &length, &unused,
                             &unused) != MPI_SUCCESS) {
      return;
    }
    description_ = text.substr(0, text.find('\0'));
    exists_ = PMPI_T_cvar_handle_alloc(index, nullptr, &handle_, &count_) == MPI_SUCCESS;
  }
  ControlVariable(const ControlVariable&) = delete;
  ControlVariable& operator=(const ControlVariable&) = delete;
  ~ControlVariable() {
    if (exists_) PMPI_T_cvar_handle_free(&handle_);
  }

  // Also of a boolean; 0 if there is no such variable.
  int number() const {
    int value = 0;
    if (exists_) PMPI_T_cvar_read(handle_, &value);
    return value;
  }
  std::string text() const {
    std::string value(to_size(count_ + 1), '\0');
    if (exists_) PMPI_T_cvar_read(handle_, value.data());
    return value.substr(0, value.find('\0'));
  }
  bool write(int value) const { return exists_ && PMPI_T_cvar_write(handle_, &value) == MPI_SUCCESS; }

  // Open MPI names a variable's values in an enumeration.
  std::map<int, std::string> enumerated() const {
    std::map<int, std::string> names;
    int items = 0;
    int no_name = 0;
    if (exists_ && enumeration_ != MPI_T_ENUM_NULL) PMPI_T_enum_get_info(enumeration_, &items, nullptr, &no_name);
    for (int item = 0; item < items; ++item) {
      std::array<char, 256> name{};
      int length = name.size();
      int value = 0;
      PMPI_T_enum_get_item(enumeration_, item, &value, name.data(), &length);
      names[value] = name.data();
    }
    return names;
  }

  // MPICH lists them in order in the description, as "name - meaning", some releases with nothing in between.
  std::optional<int> described(const std::string& name) const {
    const std::vector<std::string> pieces = absl::StrSplit(description_, " - ");
    for (std::size_t value = 0; value + 1 < pieces.size(); ++value) {
      const absl::string_view piece = absl::StripTrailingAsciiWhitespace(pieces[value]);
      if (absl::EndsWith(piece, name) && !absl::EndsWith(piece, '_' + name)) return static_cast<int>(value);
    }
    return std::nullopt;
  }

 private:
  bool exists_ = false;
  MPI_T_cvar_handle handle_ = MPI_T_CVAR_HANDLE_NULL;
  MPI_T_enum enumeration_ = MPI_T_ENUM_NULL;
  int count_ = 0;
  std::string description_;
};

std::string tuned_variable(Collective collective) {
  return fmt::format("coll_tuned_{}_algorithm", name_of(collective));
}
std::string mpich_variable(Collective collective) {
  return fmt::format("MPIR_CVAR_{}_INTRA_ALGORITHM", in_capitals(collective));
}

// Why Open MPI would ignore a forced algorithm without a word; empty if it obeys.
std::string openmpi_obstacle() {
  if (ControlVariable("coll_tuned_use_dynamic_rules").number() == 0) return "coll_tuned_use_dynamic_rules is off";
  const bool file_wins = library_version_text().starts_with("Open MPI v4");
  const bool has_file = !ControlVariable("coll_tuned_dynamic_rules_filename").text().empty();
  return file_wins && has_file ? "a rules file is in force, and wins over a forced algorithm" : "";
}

std::vector<std::string> openmpi_algorithms(Collective collective) {
  std::vector<std::string> names;
  if (!openmpi_obstacle().empty()) return names;
  for (const auto& [number, name] : ControlVariable(tuned_variable(collective)).enumerated()) {
    if (number > 0) names.push_back(fmt::format("openmpi:{}", number));
  }
  return names;
}

void force_openmpi(const Trial& trial, VariableChanges& changes, MPI_Info hints) {
  if (const std::string obstacle = openmpi_obstacle(); !obstacle.empty()) throw Untimable(obstacle);
  const std::string variable = tuned_variable(trial.collective);
  const std::map<int, std::string> names = ControlVariable(variable).enumerated();
  const auto chosen = std::ranges::find_if(names, [&](const auto& entry) {
    return entry.first > 0 && (trial.forced == std::to_string(entry.first) || trial.forced == entry.second);
  });
  if (chosen == names.end()) throw Untimable(library_version_text() + " has no such algorithm");
  if (chosen->second == "two_proc" && trial.layout.size() != 2) throw Untimable("it needs exactly 2 ranks");
  if (!changes.set(variable, chosen->first)) throw Untimable(variable + " cannot be changed");

  struct Setting {
    std::string_view name;
    std::string_view suffix;
    int default_value;
  };
  constexpr std::array<Setting, 4> settings = {{{"segment", "_segmentsize", 0},
                                                {"fanout", "_chain_fanout", 4},
                                                {"radix", "_knomial_radix", 4},
                                                {"window", "_max_requests", 0}}};
  std::map<std::string, std::int64_t> wanted = trial.settings;
  for (const Setting& setting : settings) {
    const auto given = wanted.find(std::string(setting.name));
    const std::int64_t value = given == wanted.end() ? setting.default_value : given->second;
    const bool taken =
        std::in_range<int>(value) && changes.set(variable + std::string(setting.suffix), static_cast<int>(value));
    if (taken && given != wanted.end()) wanted.erase(given);
  }
  if (!wanted.empty()) throw Untimable(fmt::format("Open MPI cannot set its {}", wanted.begin()->first));
  // Otherwise a component that outranks `tuned` would take the call.
  PMPI_Info_set(hints, "ompi_comm_coll_preference", "tuned");
}

std::vector<std::string> described_algorithms(Collective collective, std::string_view prefix) {
  const ControlVariable variable(mpich_variable(collective));
  std::vector<std::string> names;
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    for (const Alias& alias : algorithm.aliases) {
      const std::string name(alias.name);
      if (name.starts_with(prefix) && variable.described(name.substr(prefix.size()))) names.push_back(name);
    }
  }
  return names;
}

void force_mpich(const Trial& trial, VariableChanges& changes, MPI_Info /*hints*/) {
  if (!trial.settings.empty()) throw Untimable("MPICH's algorithms take no settings here");
  const auto choose = [&](const std::string& variable, const std::string& name) {
    const std::optional<int> value = ControlVariable(variable).described(name);
    if (!value || !changes.set(variable, *value)) throw Untimable(fmt::format("{} has no value {}", variable, name));
  };
  choose(mpich_variable(trial.collective), trial.forced);
  choose("MPIR_CVAR_DEVICE_COLLECTIVES", "none");
}

// Intel MPI reads its variables once, in MPI_Init, so there is nothing to switch.
void force_intel(const Trial& trial, VariableChanges& /*changes*/, MPI_Info /*hints*/) {
  const std::string variable = intel_variable(trial.collective);
  const char* value = std::getenv(variable.c_str());
  if (!trial.settings.empty()) throw Untimable("Intel MPI's algorithms take no settings here");
  if (value == nullptr || value != trial.forced) {
    throw Untimable(fmt::format("Intel MPI reads {} only at start-up; measure this algorithm alone", variable));
  }
}

// How one vendor's library is made to run an algorithm.
struct ForcingMethod {
  std::string_view vendor;
  void (*force)(const Trial&, VariableChanges&, MPI_Info hints);
  std::vector<std::string> (*algorithms)(Collective) = nullptr;  // those that it can switch to while it runs
};

// The last also serves the libraries that derive from MPICH under another name.
constexpr std::array<ForcingMethod, 4> forcing_methods = {{
    {"openmpi", force_openmpi, openmpi_algorithms},
    {"intel", force_intel},
    {"mvapich", force_mpich, [](Collective collective) { return described_algorithms(collective, "mvapich:"); }},
    {"mpich", force_mpich, [](Collective collective) { return described_algorithms(collective, "mpich:"); }},
}};

const ForcingMethod& method_of_library() {
  const std::string version = library_version_text();
  return *std::find_if(forcing_methods.begin(), std::prev(forcing_methods.end()), [&](const ForcingMethod& method) {
    return version.starts_with(find_vendor(method.vendor)->title);
  });
}

}  // namespace

std::string library_version_text() {
  std::string text(64 * KiB, '\0');  // libraries of one ABI differ in the limit
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  text.resize(text.find_first_of(std::string_view(",\n\0", 3)));
  std::ranges::replace(text, '\t', ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  return text;
}

std::vector<std::string> forcible_algorithms(Collective collective) {
  const ForcingMethod& method = method_of_library();
  return method.algorithms != nullptr ? method.algorithms(collective) : std::vector<std::string>();
}

bool VariableChanges::set(const std::string& name, int value) {
  const ControlVariable variable(name);
  before_.emplace_back(name, variable.number());
  return variable.write(value);
}

VariableChanges::~VariableChanges() {
  for (const auto& [name, value] : before_) ControlVariable(name).write(value);
}

Forcing::Forcing(const Trial& trial, MPI_Comm comm) {
  MPI_Info hints = MPI_INFO_NULL;
  PMPI_Info_create(&hints);
  const absl::Cleanup free_hints = [&] { PMPI_Info_free(&hints); };
  if (!trial.forced.empty()) {
    const ForcingMethod& method = method_of_library();
    const bool inherits_names = trial.vendor == "mpich" && method.force == force_mpich;
    if (trial.vendor != method.vendor && !inherits_names) throw Untimable("this job runs " + library_version_text());
    method.force(trial, changes_, hints);
  }
  check_mpi(PMPI_Comm_dup_with_info(comm, hints, comm_.out()));
  check_mpi(PMPI_Comm_set_errhandler(comm_.get(), MPI_ERRORS_RETURN));
}

}  // namespace tutti::native
