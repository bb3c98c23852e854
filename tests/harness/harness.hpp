#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/error.hpp"

namespace tutti::testing {

// A path below the checkout, or below the build folder.
std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);

// A path below TUTTI_REFERENCE_DATA, or empty if that is unset: the test should then skip itself.
std::string reference_path(const std::string& relative);

// A fresh folder that is removed with all its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(const std::string& name) const;
  // Returns the path.
  std::string write(const std::string& name, const std::string& contents) const;

 private:
  std::string root_;
};

struct Outcome {
  int status;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;
};

// Runs a command, found on PATH, with no shell. Start it with "env" to set variables.
Outcome run_command(const std::vector<std::string>& words, const std::string& input = "");
Outcome run_tutti(std::vector<std::string> words, const std::string& input = "");

// Matches a callable that throws an InputError whose message contains `text`.
inline auto refuses_with(const std::string& text) {
  return ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(text));
}

}  // namespace tutti::testing
