// One libFuzzer target for each hand-written parser, chosen by TUTTI_FUZZ_TARGET. A parser may throw InputError and
// nothing else, and what it accepts must be usable and survive being written back.

#include <fmt/core.h>

#include <cstdlib>
#include <map>

#include "calibrate/import/import.hpp"
#include "calibrate/measured_algorithm.hpp"
#include "calibrate/measurements.hpp"
#include "platform/fabric/fabric.hpp"
#include "platform/host_matching.hpp"
#include "platform/machine.hpp"
#include "platform/simgrid/xml_platform.hpp"
#include "select/toml_rules.hpp"
#include "select/vendors/mpich/mpich.hpp"
#include "select/vendors/openmpi/han.hpp"
#include "select/vendors/openmpi/openmpi.hpp"
#include "support/error.hpp"
#include "support/lines.hpp"
#include "support/quantity.hpp"
#include "trace/simgrid/actions.hpp"

namespace tutti {
namespace {

void require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(std::string(promise));
}

// For reading back what Tutti wrote, where a refusal is a fault.
auto must_accept(const auto& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw std::logic_error(fmt::format("Tutti refuses its own output: {}", error.what()));
  }
}

// "allreduce ring" names a collective and a text for it.
std::pair<Collective, std::string> after_collective(const std::string& text) {
  const std::size_t blank = std::min(text.find(' '), text.size());
  return {parse_collective(text.substr(0, blank)), text.substr(std::min(blank + 1, text.size()))};
}

void use_platform(const Platform& platform) {
  // A route round a large ring is rightly long, and slow under the sanitizers.
  if (platform.host_count() > 4096 || platform.link_count() > 1'000'000) return;
  const HostId last = platform.host_count() - 1;
  for (const HostId from : {0, last / 2, last}) {
    require(platform.find_host(platform.host_name(from)) == from, "a name leads back to its host");
    for (const HostId to : {0, last / 3, last}) {
      std::vector<LinkId> links;
      platform.append_route(from, to, links);
      require(!links.empty(), "a route has links");
      for (const LinkId link : links) {
        require(link >= 0 && link < platform.link_count(), "a route's links exist");
        require(platform.link(link).bandwidth > 0 && platform.link(link).latency >= 0, "a link can carry a message");
      }
      platform.link_name(links[links.size() / 2]);
    }
  }
}

void use_rules(const RuleSet& rules) {
  static const RuleSet underneath = built_in_rules("mpich-generic");
  const RuleSelector selector({rules, underneath});
  for (const Collective collective : all_collectives) {
    if (rules[collective].rules.empty()) continue;
    selector.decide(regular_shape(collective, Layout::in_blocks(48, 16), 4), {});
    selector.decide(regular_shape(collective, Layout::in_blocks(4096, 1), GiB), {});
  }
  const std::string written = write_toml_rules(rules);
  must_accept([&] { return read_toml_rules(written, "written"); });
}

void fuzz_machine(const std::string& text) {
  const Machine machine = read_machine(text, "input");
  const std::string written = machine_toml(machine);
  must_accept([&] { return read_machine(written, "written"); });
  use_platform(*make_platform(machine, 100));
}

void fuzz_hostfile(const std::string& text) {
  const Hostfile hostfile = read_hostfile(text, "input");
  require(match_numbered_hosts(hostfile, "node", 0).hosts.size() == hostfile.entries.size(), "each entry has a host");
}

template <auto read>
void fuzz_topology(const std::string& text) {
  is_topology_file(text, "input");
  Machine machine{.network = {.topology = TopologyKind::file, .bandwidth = 1e9}};
  machine.network.fabric = std::make_shared<const Fabric>(read(text, "input"));
  if (fixed_nodes(machine) > 0) use_platform(*make_platform(machine, 0));
}

// The fuzzer must not choose files to open.
void fuzz_slurm_conf(const std::string& text) {
  for_each_line(text, "input", [](const std::string& line, std::size_t) {
    if (lower_trimmed(line).starts_with("include")) throw InputError("skipped");
  });
  fuzz_topology<read_slurm_conf>(text);
}

Cabling read_default_topology(std::string_view text, const std::string& file) { return read_slurm_yaml(text, file); }

void fuzz_settings(const std::string& text) {
  const std::vector<Setting> settings = parse_settings({&text, 1});
  const CostModel model = configure_smpi(settings).model;
  require(model.bandwidth_factor.at(1000) > 0 && model.latency_factor.at(1000) >= 0, "a message can arrive");
  configure_physical(settings, {});
}

void fuzz_spec(const std::string& text) {
  const std::pair<Collective, std::string> input = after_collective(text);
  for (const std::string& item : split_spec_list(input.second)) {
    calibrate::parse_measured_algorithm(input.first, item);
    const Spec spec = parse_spec(input.first, item);
    require(must_accept([&] { return parse_spec(input.first, spec.text()); }) == spec, "a SPEC reads back");
  }
}

void fuzz_sizes(const std::string& text) {
  for (const Bytes size : parse_byte_list(text)) {
    require(must_accept([&] { return parse_bytes(exact_bytes(size)); }) == size, "a size reads back");
  }
}

void fuzz_openmpi_rules(const std::string& text) {
  static const OpenMpiLibrary library{.warn = [](const std::string&) {}};
  use_rules(read_openmpi_rules({"input", text}, library));
}

void fuzz_intel_adjust(const std::string& text) {
  use_rules(load_rules({.selector = "intel", .environment = {{"I_MPI_ADJUST_ALLREDUCE", text}}}).front());
}

void fuzz_trace(const std::string& text) {
  trace::Trace trace(4);
  trace::parse_trace(text, "input", trace);
}

void use_measurements(const std::vector<calibrate::Measurement>& rows) {
  const auto again =
      must_accept([&] { return calibrate::parse_measurements(calibrate::measurements_csv(rows), "written"); });
  require(again.size() == rows.size(), "measurements read back");
}

// The first line is the file's name.
void fuzz_benchmark_log(const std::string& text) {
  calibrate::FileNotes notes;
  const auto rows = calibrate::parse_benchmark_log(text, text.substr(0, text.find('\n')), {.ranks = 6}, notes);
  if (rows && !rows->empty()) use_measurements(*rows);
}

// Each has a folder of the same name in seeds/.
const std::map<std::string, void (*)(const std::string&)> fuzz_targets = {
    {"benchmark-log", fuzz_benchmark_log},
    {"han-rules",
     [](const std::string& text) {
       read_han_rules({"input", text}, {});
     }},
    {"hostfile", fuzz_hostfile},
    {"ibnetdiscover", fuzz_topology<read_ibnetdiscover>},
    {"intel-adjust", fuzz_intel_adjust},
    {"measurements", [](const std::string& text) { use_measurements(calibrate::parse_measurements(text, "input")); }},
    {"mpich-rules",
     [](const std::string& text) {
       use_rules(read_mpich_tree({"input", text}, {}, std::nullopt).rules);
     }},
    {"openmpi-rules", fuzz_openmpi_rules},
    {"platform-toml", fuzz_machine},
    {"platform-xml", [](const std::string& text) { use_platform(*read_xml_platform(text, "input").platform); }},
    {"settings", fuzz_settings},
    {"sizes", fuzz_sizes},
    {"slurm-conf", fuzz_slurm_conf},
    {"slurm-yaml", fuzz_topology<read_default_topology>},
    {"spec", fuzz_spec},
    {"trace", fuzz_trace},
    {"tutti-rules", [](const std::string& text) { use_rules(read_toml_rules(text, "input")); }},
};

}  // namespace
}  // namespace tutti

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("TUTTI_FUZZ_TARGET");
  static const auto target = tutti::fuzz_targets.at(name == nullptr ? "" : name);
  const std::string text(data, data + size);
  // Neither a text file nor an argument can hold a null.
  if (text.find('\0') != std::string::npos) return -1;
  try {
    target(text);
  } catch (const tutti::InputError&) {
  }
  return 0;
}
