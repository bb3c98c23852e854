#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/units.hpp"

namespace tutti::protocol {

// One of the programs of a job. Any of the texts after `words` may be empty.
struct Application {
  Rank processes = 1;
  std::vector<std::string> words;  // the program and its arguments
  std::string origin;              // the folder that relative paths start from, if not the engine's
  std::string folder;              // to run in
  std::string search_path;         // folders that may hold the program, with colons between
  std::string hosts;               // to run on, with commas between
};

// As the payload of a spawn. No text may hold a zero byte.
std::string encode(std::span<const Application> applications);
// Empty unless each application is whole, and has a program and from 1 to most_spawned processes.
std::vector<Application> decode_applications(std::string_view text);

}  // namespace tutti::protocol
