#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::inline support {

std::string trimmed(std::string_view text);
std::string lower_trimmed(std::string_view text);

// Cuts at each occurrence of the whole separator, and keeps empty parts.
std::vector<std::string> trimmed_parts(std::string_view text, const std::string& separator);
// Cuts at any one of the characters, trims each field, and drops the empty ones.
std::vector<std::string> split_fields(std::string_view text, const char* separators);

// A decimal number from 0 up, or nothing.
std::optional<std::int64_t> whole_number(std::string_view text);
// Takes yes, true, on, enabled, a number above 0, and their opposites. Throws InputError.
bool parse_yes_no(std::string_view text);

}  // namespace tutti::inline support
