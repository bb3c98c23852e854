#include "platform/fabric/ib_subnet.hpp"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "platform/host_list.hpp"
#include "platform/limits.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

// A name on more adapters than this is that of a product or of a disk image.
constexpr int most_adapters_of_a_host = 32;

// The host in "elm04 mlx5_1" or "elm04:mlx5_1". Empty if the adapter still has the description that it was shipped
// with.
std::string host_described_by(const std::string& description) {
  const std::vector<std::string> words = split_fields(description, " \t:/,");
  const std::string whole = lower_trimmed(description);
  if (words.empty() || std::ssize(words[0]) > longest_name) return "";
  for (const char* start : {"localhost", "(none)", "mellanox ", "nvidia ", "qlogic ", "voltaire ", "connectx", "hca-",
                            "mlx4_", "mlx5_", "mf0;"}) {
    if (whole.starts_with(start)) return "";
  }
  constexpr std::size_t shortest_part_number = 6;  // MT4129
  const bool is_part_number =
      words[0].starts_with("MT") && words[0].size() >= shortest_part_number && whole_number(words[0].substr(2));
  return is_part_number ? "" : words[0];
}

// "leaf-1" of "MF0;leaf-1:MQM8700/U1".
std::string switch_described_by(const std::string& description) {
  const std::size_t start = description.find(';') + 1;
  return description.substr(start, start == 0 ? std::string::npos : description.find(':', start) - start);
}

// 0 if no wire has a rate.
BytesPerSecond commonest_rate(const auto& wires) {
  std::map<BytesPerSecond, std::size_t, std::greater<>> counts;
  for (const auto& wire : wires) counts[wire.rate] += wire.rate > 0 ? 1 : 0;
  const auto commonest = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return commonest == counts.end() ? 0 : commonest->first;
}

double width_at(BytesPerSecond rate, BytesPerSecond commonest) { return rate > 0 ? rate / commonest : 1; }

}  // namespace

std::size_t IbSubnet::add_device(Device device) {
  const auto [number, is_new] = numbers_.try_emplace(device.id, devices_.size());
  if (is_new) {
    devices_.push_back(std::move(device));
    within_limit(std::ssize(devices_), most_cables, "devices");
  } else if (device.has_record) {
    devices_[number->second] = std::move(device);
  }
  return number->second;
}

void IbSubnet::add_cable(Port near, Port far, BytesPerSecond rate) {
  if (near.device == far.device || !cabled_.insert(std::min(near, far)).second) return;
  wires_.push_back({near.device, far.device, rate});
  within_limit(std::ssize(wires_), most_cables, "cables");
}

// Returns the id of each device that is a switch.
std::vector<SwitchId> IbSubnet::add_switches(Cabling& cabling) const {
  std::map<std::string, int> uses;
  for (const Device& device : devices_) {
    if (device.kind == Kind::a_switch) ++uses[switch_described_by(device.description)];
  }
  std::vector<SwitchId> ids;
  for (const Device& device : devices_) {
    ids.push_back(within_limit(std::ssize(cabling.switches), most_switches, "switches"));
    if (device.kind != Kind::a_switch) continue;
    const std::string name = switch_described_by(device.description);
    cabling.switches.push_back(uses[name] == 1 && !name.empty() ? name : trimmed(name + ' ' + device.id));
  }
  return ids;
}

void IbSubnet::add_hosts(const std::vector<Wire>& to_leaves, const std::vector<SwitchId>& switch_ids,
                         Cabling& cabling) const {
  struct Attachment {
    bool is_unnamed;
    std::string host;
    const Wire* wire;
  };
  std::vector<Attachment> attachments;
  std::unordered_map<std::string, int> uses;
  for (const Wire& wire : to_leaves) {
    ++uses[attachments.emplace_back(false, host_described_by(devices_[wire.near].description), &wire).host];
  }
  for (auto& [is_unnamed, host, wire] : attachments) {
    is_unnamed = host.empty() || uses[host] > most_adapters_of_a_host;
    if (is_unnamed) host = devices_[wire->near].id;
  }
  std::ranges::stable_sort(attachments, [](const Attachment& a, const Attachment& b) {
    return a.is_unnamed != b.is_unnamed ? b.is_unnamed : strverscmp(a.host.c_str(), b.host.c_str()) < 0;
  });
  cabling.adapter_rate = commonest_rate(to_leaves);
  std::unordered_map<std::string, HostId> ids;
  std::vector<std::string> unnamed;
  for (const auto& [is_unnamed, host, wire] : attachments) {
    const auto [id, is_new] = ids.try_emplace(host, static_cast<HostId>(cabling.hosts.size()));
    if (is_new) cabling.hosts.push_back(host);
    if (is_new && is_unnamed) unnamed.push_back(host);
    cabling.adapters.push_back({id->second, switch_ids[wire->far], width_at(wire->rate, cabling.adapter_rate)});
  }
  within_limit(std::ssize(cabling.hosts), most_listed_hosts, "hosts");
  if (unnamed.empty()) return;
  cabling.notes.push_back("an adapter that names no host counts as one, under its GUID: " + some_names(unnamed));
}

Cabling IbSubnet::cabling() const {
  Cabling cabling{.kind = "InfiniBand fabric"};
  const std::vector<SwitchId> switch_ids = add_switches(cabling);
  std::vector<Wire> to_leaves;
  std::vector<Wire> trunks;
  std::size_t left_out = 0;
  for (Wire wire : wires_) {
    if (devices_[wire.far].kind != Kind::a_switch) std::swap(wire.near, wire.far);
    const Device& near = devices_[wire.near];
    if (near.kind == Kind::a_switch) {
      trunks.push_back(wire);
    } else if (near.kind != Kind::adapter || devices_[wire.far].kind != Kind::a_switch) {
      ++left_out;
    } else if (!absl::StrContains(lower_trimmed(near.description), "aggregation node")) {  // which is part of a switch
      to_leaves.push_back(wire);
    }
  }
  if (to_leaves.empty()) throw InputError("no host is cabled to a switch; give the whole output of ibnetdiscover");
  add_hosts(to_leaves, switch_ids, cabling);
  cabling.trunk_rate = commonest_rate(trunks);
  for (const auto& [near, far, rate] : trunks) {
    cabling.trunks.push_back({switch_ids[near], switch_ids[far], width_at(rate, cabling.trunk_rate)});
  }

  const auto note = [&](auto count, std::string_view what) {
    if (count > 0) cabling.notes.push_back(fmt::format("{}: {}", what, count));
  };
  note(left_out, "cables that are left out, as they join no switch to a host or a switch");
  note(std::ranges::count(devices_, false, &Device::has_record),
       "the file may be cut short; devices that cables lead to, but that have no record");
  if (cabling.adapter_rate > 0) {
    note(std::ranges::count(wires_, 0.0, &Wire::rate), "cables without a known rate, assumed to have the commonest");
  }
  return cabling;
}

}  // namespace tutti::inline platform
