#include "rank/objects/error.hpp"

#include <array>
#include <cstdarg>
#include <cstdio>

namespace tutti::rank {
namespace {

std::string format_list(const char* pattern, std::va_list arguments) {
  std::array<char, 512> text{};
  std::vsnprintf(text.data(), text.size(), pattern, arguments);
  return text.data();
}

}  // namespace

std::string format(const char* pattern, ...) {
  std::va_list arguments;
  va_start(arguments, pattern);
  std::string text = format_list(pattern, arguments);
  va_end(arguments);
  return text;
}

void fail(Fault fault, const char* pattern, ...) {
  std::va_list arguments;
  va_start(arguments, pattern);
  std::string message = format_list(pattern, arguments);
  va_end(arguments);
  throw Error{fault, std::move(message)};
}

}  // namespace tutti::rank
