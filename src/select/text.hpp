#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"

// What the readers of rule files and variables share.
namespace tutti {

std::string trimmed(std::string_view text);
std::string lower_trimmed(std::string_view text);
std::vector<std::string> trimmed_parts(std::string_view text, const std::string& separator);

// A decimal number from 0 up, or nothing.
std::optional<std::int64_t> whole_number(std::string_view text);
// Takes 1, true, yes, on and their opposites. Throws InputError.
bool parse_switch(std::string_view text);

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

}  // namespace tutti
