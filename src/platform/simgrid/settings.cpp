#include "platform/simgrid/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <ranges>

#include "platform/simgrid/keys.hpp"
#include "platform/values.hpp"
#include "support/error.hpp"
#include "support/quantity.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

CostModel smpi_cost_model() {
  CostModel model;
  model.envelope_bytes = 16;
  model.latency_factor = {{{0, 2.01467},
                           {257, 1.95341},
                           {732, 1.9503},
                           {1426, 1.61075},
                           {3484, 1.88101},
                           {5776, 2.18796},
                           {9376, 2.59299},
                           {15424, 3.48845},
                           {65472, 11.6436}}};
  model.bandwidth_factor = {{{0, 0.812084},
                             {257, 0.338112},
                             {732, 0.341987},
                             {1426, 0.608902},
                             {3484, 0.77493},
                             {5776, 1.08739},
                             {9376, 0.58729},
                             {15424, 0.697866},
                             {65472, 0.940694}}};
  model.tcp_window_bytes = 4194304;
  model.weight_by_latency = true;
  model.weight_bytes = 8775;
  model.cross_traffic = 0.05;
  model.calls.buffered_below = 65536;
  model.shortest_burst = 1e-6;
  return model;
}

SizeFactor constant_factor(double factor) { return {{{-1, factor}}}; }

double not_negative(std::string_view text) {
  const double number = parse_real(text);
  if (number < 0) throw InputError("it must not be negative");
  return number;
}

Seconds seconds_in(std::string_view text) { return parse_duration(text, BareNumber::accepted); }

// Applies settings, each at most once.
class Configurer {
 public:
  Configurer(std::span<const Setting> settings, const CostModel& model, bool is_smpi) : is_smpi_(is_smpi) {
    result_.model = model;
    std::map<std::string, const Setting*> latest;
    for (const Setting& setting : settings) {
      const std::string key = canonical_key(setting.key);
      if (!setting.origin.empty() && is_overruled_in_files(key)) {
        if (!is_usual(key, setting.value)) note(setting, "smpirun ignores it in a file, and so does Tutti; use --cfg");
        continue;
      }
      latest[key] = &setting;
    }
    // The model sets the defaults that the other keys change.
    if (auto model_key = latest.extract("network/model")) apply(model_key.key(), *model_key.mapped());
    for (const auto& [key, setting] : latest) apply(key, *setting);
  }

  Configuration finish() {
    CostModel& model = result_.model;
    if (model.calls.eager_below > model.calls.buffered_below) {
      if (is_smpi_) throw InputError("smpi/async-small-thresh must not be above smpi/send-is-detached-thresh");
      model.calls.eager_below = model.calls.buffered_below = latest_threshold_;
    }
    if (!ignored_.empty()) {
      result_.wishes.notes.push_back(fmt::format("ignored, as Tutti has no use for {}: {}",
                                                 ignored_.size() == 1 ? "it" : "them", fmt::join(ignored_, ", ")));
    }
    return std::move(result_);
  }

 private:
  static bool is_overruled_in_files(const std::string& key) {
    return key == "network/model" || key == "surf/precision";
  }
  static bool is_usual(const std::string& key, const std::string& value) {
    return key == "network/model" ? value == "SMPI" : std::strtod(value.c_str(), nullptr) == CostModel().precision;
  }

  static std::string about(const Setting& setting, std::string_view message) {
    return fmt::format("{} {:.80}: {}", setting.origin.empty() ? "--cfg" : setting.origin + ':', setting.key, message);
  }
  void note(const Setting& setting, std::string_view message) {
    result_.wishes.notes.push_back(about(setting, message));
  }

  void apply(const std::string& key, const Setting& setting) {
    current_ = &setting;
    try {
      if (const auto action = actions_.find(key); action != actions_.end()) {
        action->second(trimmed(setting.value));
      } else if (key.starts_with("smpi/") && std::ranges::count(smpi_tunable_collectives, key.substr(5)) != 0) {
        choose(key.substr(5), trimmed(setting.value));
      } else if (is_idle(key, setting.value)) {
        ignored_.push_back(setting.key);
      } else if (!is_harmless_value(key, setting.value)) {
        throw InputError(unknown_name("key", key, known_keys()));
      }
    } catch (const InputError& error) {
      throw InputError(about(setting, error.what()));
    }
  }

  std::vector<std::string> known_keys() const {
    std::vector<std::string> keys = other_keys();
    for (const auto& [key, action] : actions_) keys.push_back(key);
    return keys;
  }

  void require_smpi() const {
    if (!is_smpi_) throw InputError("it applies only to SimGrid XML platforms; edit the TOML platform instead");
  }

  void set_network_model(const std::string& name) {
    require_smpi();
    const std::string model = lower_trimmed(name);
    if (model == "smpi") return;
    if (model != "lv08" && model != "cm02") {
      throw InputError(fmt::format("the model '{:.80}' is not supported; choose SMPI, LV08 or CM02", name));
    }
    has_constant_factors_ = true;
    result_.model.latency_factor = constant_factor(model == "lv08" ? 13.01 : 1);
    result_.model.bandwidth_factor = constant_factor(model == "lv08" ? 0.97 : 1);
    result_.model.weight_bytes = model == "lv08" ? 20537 : 0;
  }

  // "SIZE:VALUE:VALUE;SIZE:VALUE:VALUE", by size.
  std::map<Bytes, std::vector<double>> parse_steps(const std::string& text, std::size_t most_values, const char* form) {
    std::map<Bytes, std::vector<double>> steps;
    for (const std::string& entry : split_fields(text, ";")) {
      const std::vector<std::string> fields = split_fields(entry, ":");
      // SimGrid's own default for an overhead is 0:0:0:0:0.
      const auto is_spare = [](const std::string& field) { return field == "0"; };
      if (fields.size() < 2 || !std::ranges::all_of(fields | std::views::drop(most_values + 1), is_spare)) {
        throw InputError(fmt::format("cannot read '{:.80}'; write {}", entry, form));
      }
      const std::string digits = '0' + fields[0].substr(0, fields[0].find_first_not_of("0123456789"));
      const Bytes size = parse_whole(digits, 0, largest_size);
      if (static_cast<double>(size) != std::floor(not_negative(fields[0]))) {
        note(*current_, fmt::format("the size {} counts as {}, as in smpirun; write it in full", fields[0], size));
      }
      steps[size].clear();
      for (std::size_t i = 1; i <= most_values; ++i)
        steps[size].push_back(i < fields.size() ? parse_real(fields[i]) : 0);
    }
    return steps;
  }

  void set_overhead(Overhead& overhead, const std::string& text) {
    overhead = {};
    for (const auto& [size, values] : parse_steps(text, 2, "SIZE:SECONDS:SECONDS_PER_BYTE;...")) {
      if (overhead.count == Overhead::most_steps)
        throw InputError(fmt::format("an overhead may have at most {} size ranges", Overhead::most_steps));
      overhead.steps[overhead.count++] = {size, values[0], values[1]};
    }
  }

  void set_factor(SizeFactor& factor, const std::string& text) {
    const bool is_constant = text.find(':') == std::string::npos && !text.empty();
    if (is_constant && is_smpi_ && !has_constant_factors_ && current_->key.starts_with("network/")) {
      note(*current_,
           fmt::format("one number has no effect on the SMPI model, as in smpirun 3.32; write 0:{}", parse_real(text)));
      return;
    }
    if (has_constant_factors_ && current_->key.starts_with("smpi/")) {
      note(*current_, "it has no effect on this network/model, as in smpirun 3.32");
      return;
    }
    factor = is_constant ? constant_factor(parse_real(text)) : SizeFactor{};
    for (const auto& [size, values] : parse_steps(is_constant ? "" : text, 1, "SIZE:FACTOR;...")) {
      factor.steps.push_back({size, values[0]});
    }
    const double least = &factor == &result_.model.bandwidth_factor ? 1e-30 : 0;
    if (std::ranges::any_of(factor.steps, [&](const auto& step) { return step.factor < least; })) {
      throw InputError("a factor must be above 0");
    }
  }

  void set_selector(const std::string& text) {
    static const std::map<std::string, std::string> selectors = {{"default", "openmpi"}, {"mpich", "mpich"},
                                                                 {"ompi", "openmpi"},    {"mvapich2", "mvapich2"},
                                                                 {"impi", "intel"},      {"automatic", "automatic"}};
    const std::string name = lower_trimmed(text);
    if (!selectors.contains(name)) {
      std::vector<std::string> names;
      names.reserve(selectors.size());
      for (const auto& [known, ours] : selectors) names.push_back(known);
      throw InputError(unknown_name("selector", name, names));
    }
    result_.wishes.selector = selectors.at(name);
    if (name != "default") return;
    for (const std::string_view collective : smpi_own_defaults) {
      result_.wishes.selector_forced.push_back(fmt::format("{}=smpi:default", collective));
    }
  }

  void set_shared_malloc(const std::string& text) {
    const std::string kind = lower_trimmed(text);
    if (kind == "local") note(*current_, "Tutti folds all annotated memory onto one block, as global does");
    result_.wishes.folds_annotated = kind == "local" || kind == "global" || parse_yes_no(text);
  }

  void choose(const std::string& collective, const std::string& name) {
    if (!name.empty()) result_.wishes.forced.push_back(collective + (name == "automatic" ? "=" : "=smpi:") + name);
  }

  using Action = std::function<void(const std::string&)>;

  template <typename Field, typename Parse>
  static Action set(Field& field, Parse parse) {
    return [&field, parse](const std::string& text) { field = parse(text); };
  }
  template <typename Field>
  Action set(Field& field, void (Configurer::*setter)(Field&, const std::string&)) {
    return std::bind_front(setter, this, std::ref(field));
  }

  std::map<std::string, Action> make_actions() {
    CostModel& model = result_.model;
    const auto threshold = [this](const std::string& text) {
      return latest_threshold_ = parse_whole(text, 0, largest_size);
    };
    return {
        {"network/model", std::bind_front(&Configurer::set_network_model, this)},
        {"network/latency-factor", set(model.latency_factor, &Configurer::set_factor)},
        {"network/bandwidth-factor", set(model.bandwidth_factor, &Configurer::set_factor)},
        {"smpi/lat-factor", set(model.latency_factor, &Configurer::set_factor)},
        {"smpi/bw-factor", set(model.bandwidth_factor, &Configurer::set_factor)},
        {"network/tcp-gamma", set(model.tcp_window_bytes, not_negative)},
        {"network/weight-s",
         set(model.weight_bytes, [this](auto& text) { return require_smpi(), not_negative(text); })},
        {"network/crosstraffic", set(model.cross_traffic, [](auto& text) { return parse_yes_no(text) ? 0.05 : 0; })},
        {"network/loopback-bw", set(result_.loopback.bandwidth,
                                    [this](auto& text) {
                                      require_smpi();
                                      return parse_bandwidth(text, BareNumber::accepted);
                                    })},
        {"network/loopback-lat", set(result_.loopback.latency,
                                     [this](auto& text) {
                                       require_smpi();
                                       return seconds_in(text);
                                     })},
        {"network/optim",
         [this](const std::string& text) {
           if (lower_trimmed(text) != "full") note(*current_, "Tutti always shares links as Full does");
         }},
        {"surf/precision", set(model.precision, seconds_in)},
        {"smpi/async-small-thresh", set(model.calls.eager_below, threshold)},
        {"smpi/send-is-detached-thresh", set(model.calls.buffered_below, threshold)},
        {"smpi/os", set(model.calls.send_overhead, &Configurer::set_overhead)},
        {"smpi/ois", set(model.calls.isend_overhead, &Configurer::set_overhead)},
        {"smpi/or", set(model.calls.receive_overhead, &Configurer::set_overhead)},
        {"smpi/init", set(model.calls.init_seconds, seconds_in)},
        {"smpi/wtime", set(model.calls.wtime_seconds, seconds_in)},
        {"smpi/test", set(model.calls.test_seconds, seconds_in)},
        {"smpi/iprobe", set(model.calls.iprobe_seconds, seconds_in)},
        {"smpi/grow-injected-times",
         [this](const std::string& text) {
           if (parse_yes_no(text)) note(*current_, "in Tutti every poll costs the same");
         }},
        {"smpi/host-speed",
         set(model.flops_per_cpu_second,
             [](auto& text) { return text == "auto" ? 0 : parse_speed(text, BareNumber::accepted); })},
        {"smpi/cpu-threshold",
         [this](const std::string& text) {
           // Older releases switched computation off with a negative threshold.
           const Seconds threshold = parse_real(text);
           result_.model.shortest_burst = threshold < 0 ? std::numeric_limits<Seconds>::max() : threshold;
         }},
        {"smpi/simulate-computation", set(result_.wishes.measure_computation, parse_yes_no)},
        {"smpi/auto-shared-malloc-thresh",
         set(result_.wishes.fold_threshold, [](auto& text) { return parse_whole(text, 0, largest_size); })},
        {"smpi/shared-malloc-blocksize",
         set(result_.wishes.fold_block_bytes, [](auto& text) { return parse_whole(text, 4 * KiB, GiB); })},
        {"smpi/shared-malloc", std::bind_front(&Configurer::set_shared_malloc, this)},
        {"smpi/display-timing", parse_yes_no},  // the summary always has it
        {"smpi/coll-selector", std::bind_front(&Configurer::set_selector, this)},
        {"tracing/filename", set(result_.wishes.trace_file, std::identity())},
    };
  }

  bool is_smpi_;
  bool has_constant_factors_ = false;
  Bytes latest_threshold_ = 0;
  Configuration result_;
  const Setting* current_ = nullptr;
  std::vector<std::string> ignored_;
  std::map<std::string, Action> actions_ = make_actions();
};

}  // namespace

std::vector<Setting> parse_settings(std::span<const std::string> arguments) {
  std::vector<Setting> settings;
  for (const std::string& argument : arguments) {
    for (const std::string& item : split_fields(argument, " \t\n,")) {
      const std::size_t colon = item.find_first_of(":=");
      if (colon == std::string::npos) throw InputError(fmt::format("--cfg takes KEY:VALUE, not '{:.80}'", item));
      settings.push_back({item.substr(0, colon), item.substr(colon + 1)});
    }
  }
  return settings;
}

Configuration configure_smpi(std::span<const Setting> settings) {
  return Configurer(settings, smpi_cost_model(), true).finish();
}

Configuration configure_physical(std::span<const Setting> settings, const CostModel& model) {
  return Configurer(settings, model, false).finish();
}

}  // namespace tutti::inline platform
