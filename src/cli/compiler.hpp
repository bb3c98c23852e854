#pragma once

#include <filesystem>
#include <string>
#include <vector>

// For the commands that hand over to a compiler.
namespace tutti::cli {

std::vector<std::string> words_of_variable(const char* name);

// The installation's include/tutti.
std::filesystem::path installed_headers();

// Replaces this process, or else throws an InputError that ends with `advice`.
[[noreturn]] void run_compiler(std::vector<std::string> words, const std::string& advice);

}  // namespace tutti::cli
