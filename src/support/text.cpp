#include "support/text.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "support/error.hpp"

namespace tutti::inline support {

std::string trimmed(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

std::string lower_trimmed(std::string_view text) { return absl::AsciiStrToLower(trimmed(text)); }

std::vector<std::string> trimmed_parts(std::string_view text, const std::string& separator) {
  std::vector<std::string> parts = absl::StrSplit(absl::string_view(text.data(), text.size()), separator);
  for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
  return parts;
}

std::vector<std::string> split_fields(std::string_view text, const char* separators) {
  std::vector<std::string> fields =
      absl::StrSplit(absl::string_view(text.data(), text.size()), absl::ByAnyChar(separators), absl::SkipWhitespace());
  for (std::string& field : fields) absl::StripAsciiWhitespace(&field);
  return fields;
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &number) || number < 0) return std::nullopt;
  return number;
}

bool parse_yes_no(std::string_view text) {
  const std::string word = lower_trimmed(text);
  if (const auto number = whole_number(word)) return *number != 0;
  bool value = word == "on" || word == "enabled";
  if (value || word == "off" || word == "disabled" || absl::SimpleAtob(word, &value)) return value;
  throw InputError(fmt::format("'{:.80}' is neither yes nor no; write 1 or 0", text));
}

}  // namespace tutti::inline support
