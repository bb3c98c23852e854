#pragma once

#include "platform/hostfile.hpp"

// From the names in a hostfile to a platform's hosts: one for each entry. All functions here throw InputError.
namespace tutti::inline platform {

// For a platform with names of its own. Case and domains need not agree.
std::vector<HostId> match_named_hosts(const Hostfile& hostfile, const Platform& platform);

struct NumberedHosts {
  std::vector<HostId> hosts;
  std::string note;  // empty if the file has the platform's own names
};

// For a platform whose hosts are prefix0, prefix1 ..., up to `count` or, if that is 0, as many as are wanted. A site's
// own names take those hosts in turn.
NumberedHosts match_numbered_hosts(const Hostfile& hostfile, const std::string& prefix, std::int64_t count);

}  // namespace tutti::inline platform
