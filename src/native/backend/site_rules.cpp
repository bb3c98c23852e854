#include "native/backend/site_rules.hpp"

#include "native/backend/exec_settings.hpp"
#include "native/backend/own_folder.hpp"

namespace tutti::native {

bool is_preloaded_by_site() { return std::getenv(exec_selector_variable) == nullptr; }

std::string site_selector() {
  if (std::string named = exec_variable(site_rules_variable); !named.empty()) return named;
  const std::filesystem::path prefix = std::filesystem::weakly_canonical(own_folder()).parent_path().parent_path();
  return (prefix == "/usr" ? "/" : prefix) / "etc/tutti/rules.toml";
}

}  // namespace tutti::native
