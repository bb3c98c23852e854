#include "native/driver/site_preload.hpp"

#include <absl/strings/str_join.h>
#include <unistd.h>

#include <filesystem>

#include "native/exec_variables.hpp"
#include "support/text.hpp"

namespace tutti::native {

void restart_without_site_preload(char** arguments) {
  const char* preloaded = std::getenv("LD_PRELOAD");
  if (preloaded == nullptr || std::getenv(exec_selector_variable) != nullptr) return;
  std::vector<std::string> libraries = split_fields(preloaded, ": ");
  const auto is_ours = [](const std::filesystem::path& path) { return path.filename() == exec_library; };
  if (std::erase_if(libraries, is_ours) == 0) return;
  setenv("LD_PRELOAD", absl::StrJoin(libraries, ":").c_str(), 1);
  execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments);
}

}  // namespace tutti::native
