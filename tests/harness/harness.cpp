#include "harness/harness.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace tutti::testing {
namespace {

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace

std::string source_path(const std::string& relative) { return TUTTI_SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return TUTTI_BINARY_DIR "/" + relative; }

std::string reference_path(const std::string& relative) {
  const char* root = std::getenv("TUTTI_REFERENCE_DATA");
  return root != nullptr && *root != '\0' ? std::string(root) + "/" + relative : "";
}

TemporaryFolder::TemporaryFolder() : root_(std::filesystem::temp_directory_path() / "tutti-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), root_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TemporaryFolder::path(const std::string& name) const { return root_ + "/" + name; }

std::string TemporaryFolder::write(const std::string& name, const std::string& contents) const {
  std::ofstream(path(name), std::ios::binary) << contents;
  return path(name);
}

Outcome run_command(const std::vector<std::string>& words, const std::string& input) {
  const TemporaryFolder folder;
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, 0, folder.write("in", input).c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, 1, folder.path("out").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_addopen(&streams, 2, folder.path("err").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &streams, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw std::system_error(error, std::generic_category(), words[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents_of(folder.path("out")),
          contents_of(folder.path("err"))};
}

Outcome run_tutti(std::vector<std::string> words, const std::string& input) {
  words.insert(words.begin(), build_path("bin/tutti"));
  return run_command(words, input);
}

}  // namespace tutti::testing
