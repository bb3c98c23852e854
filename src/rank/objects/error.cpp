#include "rank/objects/error.hpp"

namespace tutti::rank {

void throw_error(Fault fault, fmt::string_view pattern, fmt::format_args arguments) {
  throw Error{fault, fmt::vformat(pattern, arguments)};
}

}  // namespace tutti::rank
