#pragma once

#include <fmt/core.h>

#include <map>

#include "platform/simgrid/element.hpp"
#include "platform/zoned_platform.hpp"

namespace tutti::inline platform {

// The things of one kind that a file has declared, by name. Its functions throw InputError.
template <typename Value>
class Register {
 public:
  explicit Register(std::string_view kind) : kind_(kind) {}

  void add(const std::string& name, const Value& value) {
    if (!entries_.emplace(name, value).second) throw InputError(declared_twice(name));
  }

  const Value& at(const std::string& name) const {
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
    std::vector<std::string> known;
    known.reserve(entries_.size());
    for (const auto& entry : entries_) known.push_back(entry.first);
    throw InputError(unknown_name(kind_, name, known));
  }

  const std::map<std::string, Value>& entries() const { return entries_; }
  std::string declared_twice(const std::string& name) const {
    return fmt::format("the {} '{:.80}' is declared twice", kind_, name);
  }

 private:
  std::string_view kind_;
  std::map<std::string, Value> entries_;
};

// The names by which the tags of a SimGrid platform refer to each other.
struct Declarations {
  struct Point {
    Place place;
    Element element;
  };
  struct Duplex {
    LinkId up;
    LinkId down;  // the same, unless the link is split
  };

  const ZonedPlatform& platform;
  Register<Zone*> zones{"zone"};
  Register<Point> points{"host or router"};  // not the hosts of clusters, which only the platform knows
  Register<Duplex> links{"link"};

  Place point(const std::string& name) const {
    const std::optional<HostId> host = platform.find_host(name);
    return host ? platform.place_of(*host) : points.at(name).place;
  }
};

}  // namespace tutti::inline platform
