#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::inline support {

// Bad usage or input: the user can fix it, and the message says how. The program exits with status 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message) : std::runtime_error(message) {}
  InputError(std::string_view file, std::size_t line, std::string_view message);
};

// An error whose message starts with its place.
class LocatedError : public InputError {
 public:
  LocatedError(const std::string& place, const std::string& message) : InputError(place + ": " + message) {}
};

// Runs `read`, and puts `place` before the message of an InputError that has none yet.
auto located(const std::string& place, const auto& read) {
  try {
    return read();
  } catch (const LocatedError&) {
    throw;
  } catch (const InputError& error) {
    throw LocatedError(place, error.what());
  }
}

inline std::string file_and_line(const std::string& file, std::size_t line) {
  return file + ':' + std::to_string(line);
}

// "unknown WHAT 'NAME'", followed by the nearest known name, or by all of them if they are few.
std::string unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& known);

}  // namespace tutti::inline support
