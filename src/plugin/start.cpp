#include "collective/plugin_interface.hpp"
#include "plugin/plugin.hpp"

namespace tutti::inline collective {
namespace {

PluginHost host;

}  // namespace

const Shape& Call::shape() const { return (this->*host.shape)(); }

std::int64_t Call::parameter(std::string_view name) const { return (this->*host.parameter)(name); }

Steps Call::phase(std::string_view name, const Group& group, const Operands& operands) const {
  return (this->*host.phase)(name, group, operands);
}

extern "C" {

[[gnu::visibility("default")]] extern const char tutti_plugin_release[] = TUTTI_PLUGIN_RELEASE;

[[gnu::visibility("default")]] void tutti_plugin_start(const PluginHost& loader, std::vector<Algorithm>& algorithms) {
  host = loader;
  algorithms = plugin::algorithms();
}
}

}  // namespace tutti::inline collective
