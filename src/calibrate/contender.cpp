#include "calibrate/contender.hpp"

#include <absl/strings/ascii.h>

#include "support/error.hpp"

namespace tutti {

Contender parse_contender(Collective collective, std::string_view text) {
  constexpr std::string_view library_prefix = "native:";
  std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace({text.data(), text.size()}));
  Contender contender{.in_library = name == "native" || name.starts_with(library_prefix)};
  if (name.starts_with(library_prefix)) name.erase(0, library_prefix.size());
  if (const std::size_t colon = name.find(':'); colon < name.find('(')) contender.vendor = name.substr(0, colon);
  try {
    contender.spec = parse_spec(collective, name);
  } catch (const InputError&) {
    if (!contender.in_library) throw;
  }
  return contender;
}

}  // namespace tutti
