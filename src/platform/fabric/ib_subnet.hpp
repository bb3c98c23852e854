#pragma once

#include <set>
#include <unordered_map>

#include "platform/fabric/cabling.hpp"

namespace tutti::inline platform {

// The devices and cables of an InfiniBand subnet, gathered in any order. All functions here throw InputError.
class IbSubnet {
 public:
  enum class Kind : std::uint8_t { unknown, a_switch, adapter, router };
  struct Device {
    std::string id;  // its GUID
    Kind kind = Kind::unknown;
    std::string description;
    bool has_record = false;  // and is not only the far end of a cable
  };
  struct Port {
    std::size_t device;
    std::int64_t number;
    auto operator<=>(const Port&) const = default;
  };

  // Adds the device, or what was not yet known about it, and returns its number.
  std::size_t add_device(Device device);
  // A cable may be given from both ends. `rate` is 0 if unknown.
  void add_cable(Port near, Port far, BytesPerSecond rate);

  // Gathers the adapters into hosts, which come in the order of their names.
  Cabling cabling() const;

 private:
  struct Wire {
    std::size_t near;
    std::size_t far;
    BytesPerSecond rate;
  };

  std::vector<SwitchId> add_switches(Cabling& cabling) const;
  void add_hosts(const std::vector<Wire>& to_leaves, const std::vector<SwitchId>& switch_ids, Cabling& cabling) const;

  std::vector<Device> devices_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::set<Port> cabled_;  // the lesser end of each cable
  std::vector<Wire> wires_;
};

}  // namespace tutti::inline platform
