#pragma once

#include "harness/harness.hpp"
#include "platform/cluster.hpp"
#include "platform/simgrid/xml_platform.hpp"

namespace tutti::testing {

using Names = std::vector<std::string>;

// The body starts on line 2 of "p.xml".
inline std::string platform_xml(const std::string& body) {
  return "<platform version='4.1'>\n" + body + "\n</platform>";
}

inline std::unique_ptr<Platform> xml_platform(const std::string& body) {
  return read_xml_platform(platform_xml(body), "p.xml").platform;
}

// Of the hosts n0, n1 ...
inline std::string cluster_tag(int hosts, const std::string& attributes = "") {
  return "<cluster id='c' prefix='n' suffix='' radical='0-" + std::to_string(hosts - 1) +
         "' speed='1Gf' bw='125MBps' lat='50us' " + attributes + "/>";
}

inline std::vector<LinkId> route_links(const Platform& platform, HostId from, HostId to) {
  std::vector<LinkId> links;
  platform.append_route(from, to, links);
  return links;
}

inline Names route_names(const Platform& platform, const std::string& from, const std::string& to) {
  Names names;
  for (const LinkId link : route_links(platform, host_named(platform, from), host_named(platform, to))) {
    names.push_back(platform.link_name(link));
  }
  return names;
}

}  // namespace tutti::testing
