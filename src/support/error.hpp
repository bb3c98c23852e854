#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tutti {

// Bad usage or input: the user can fix it, and the message says how. The program exits with status 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message) : std::runtime_error(message) {}
  InputError(std::string_view file, std::size_t line, std::string_view message);
};

// "unknown WHAT 'NAME'", followed by the nearest known name, or by all of them if they are few.
std::string unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& known);

}  // namespace tutti
