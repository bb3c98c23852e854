#pragma once

#include "record/file/record.hpp"
#include "select/load.hpp"
#include "select/vendors/vendor.hpp"

namespace tutti::record {

// For a setting that has its selector's files already.
inline void describe_selector(const SelectorSettings& selector, Setting& setting) {
  if (!selector.selector.empty()) setting.options.emplace("selector", selector.selector);
  for (const std::string& value : selector.forced) setting.options.emplace("algorithm", value);
  for (const auto& [name, value] : selector.mca)
    setting.options.emplace("mca", std::string(name).append("=").append(value));
  // Not all of a vendor's variables: a launcher passes addresses and keys in them.
  for (const Vendor& vendor : vendors()) {
    for (const std::string& name : settings_of(vendor, selector.environment, SettingKinds::of_collectives))
      setting.environment.emplace(name, selector.environment.at(name));
  }
  if (const auto files = selector.environment.find("OMPI_MCA_mca_base_param_files");
      files != selector.environment.end())
    setting.environment.insert(*files);
  // Open MPI looks for parameters in the home folder.
  const auto home = selector.environment.find("HOME");
  const auto is_at_home = [&](const auto& file) { return file.first.starts_with(home->second + "/.openmpi"); };
  if (home != selector.environment.end() && std::ranges::any_of(setting.selector_files, is_at_home))
    setting.environment.insert(*home);
}

}  // namespace tutti::record
