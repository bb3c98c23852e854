#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "platform/platform.hpp"

namespace tutti::inline platform {

// The names prefix + number + suffix, for consecutive numbers. With a count of 0, the prefix is the one name.
struct NameRange {
  std::string prefix;
  std::string suffix;
  std::int64_t first = 0;
  HostId count = 0;
};

// The names of hosts 0, 1, 2 ..., at a cost that does not depend on the length of a range.
class HostNames {
 public:
  // Both throw InputError if a name is taken.
  void add(const std::string& name);
  void add(const NameRange& range);

  HostId count() const { return count_; }
  std::string name(HostId host) const;
  std::optional<HostId> find(std::string_view name) const;

 private:
  struct Run {
    HostId first_host;
    NameRange names;
  };

  void claim(const std::string& name) const;

  HostId count_ = 0;
  std::vector<Run> runs_;
  std::map<std::string, HostId, std::less<>> singles_;
  // From a prefix and suffix, and then the last number of a range, to its run.
  std::unordered_map<std::string, std::map<std::int64_t, std::size_t>> families_;
};

}  // namespace tutti::inline platform
