#include "platform/simgrid/keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

const std::map<std::string, std::string> renamed_keys = {
    {"precision/timing", "surf/precision"},
    {"precision/work-amount", "maxmin/precision"},
    {"smpi/running-power", "smpi/host-speed"},
    {"smpi/privatize-global-variables", "smpi/privatization"},
    {"smpi/use-shared-malloc", "smpi/shared-malloc"},
    {"smpi/async-small-thres", "smpi/async-small-thresh"},
    {"smpi/send-is-detached-thres", "smpi/send-is-detached-thresh"},
    {"smpi/reduce-scatter", "smpi/reduce_scatter"},
};

// A final slash stands for a whole family.
constexpr std::array idle_keys = {"contexts/",
                                  "debug/",
                                  "exception/",
                                  "tracing/",
                                  "tracing",
                                  "path",
                                  "verbose-exit",
                                  "clean-atexit",
                                  "cpu/optim",
                                  "cpu/maxmin-selective-update",
                                  "network/maxmin-selective-update",
                                  "maxmin/precision",
                                  "smpi/buffering",
                                  "smpi/display-allocs",
                                  "smpi/hostfile",
                                  "smpi/keep-temps",
                                  "smpi/list-leaks",
                                  "smpi/map",
                                  "smpi/np",
                                  "smpi/pedantic",
                                  "smpi/privatization",
                                  "smpi/privatize-libs",
                                  "smpi/shared-malloc-hugepage",
                                  "smpi/tmpdir",
                                  "smpi/trace-call-location",
                                  "smpi/trace-call-use-absolute-path",
                                  "smpi/ib-penalty-factors",
                                  "smpi/papi-events",
                                  "disk/",
                                  "ns3/",
                                  "bmf/",
                                  "model-check/",
                                  "plugin/",
                                  "help-nostop"};

const std::map<std::string, std::string> only_values = {
    {"cpu/model", "cas01"},
    {"cpu/solver", "maxmin"},
    {"host/model", "default"},
    {"host/solver", "fairbottleneck"},
    {"maxmin/concurrency-limit", "-1"},
    {"model-check", "no"},
    {"network/solver", "maxmin"},
    {"plugin", ""},
    {"smpi/replay", ""},
    {"smpi/barrier-collectives", "no"},
    {"smpi/barrier-finalization", "no"},
    {"smpi/comp-adjustment-file", ""},
    {"smpi/errors-are-fatal", "yes"},
    {"smpi/finalization-barrier", "no"},
    {"smpi/iprobe-cpu-usage", "1"},
};

}  // namespace

std::string canonical_key(std::string_view key) {
  std::string name = lower_trimmed(key);
  std::ranges::replace(name, '_', '-');
  const auto renamed = renamed_keys.find(name);
  return renamed == renamed_keys.end() ? name : renamed->second;
}

bool is_idle(const std::string& key, const std::string& value) {
  if (key == "plugin") return value.ends_with("_energy") || value.ends_with("_load");  // these only watch
  return std::ranges::any_of(
      idle_keys, [&](std::string_view idle) { return idle.ends_with('/') ? key.starts_with(idle) : key == idle; });
}

bool is_harmless_value(const std::string& key, const std::string& value) {
  const auto only = only_values.find(key);
  if (only == only_values.end()) return false;
  const std::string& wanted = only->second;
  const bool is_switch = wanted == "yes" || wanted == "no";
  const std::string given = is_switch ? (parse_yes_no(value) ? "yes" : "no") : lower_trimmed(value);
  if (given == wanted || (key == "host/model" && given == "compound")) return true;
  throw InputError(fmt::format("'{:.80}' would change the outcome and is not supported; remove this key", value));
}

std::vector<std::string> other_keys() {
  std::vector<std::string> keys(idle_keys.begin(), idle_keys.end());
  for (const auto& [key, value] : only_values) keys.push_back(key);
  for (const std::string_view collective : smpi_tunable_collectives) keys.push_back(fmt::format("smpi/{}", collective));
  return keys;
}

}  // namespace tutti::inline platform
