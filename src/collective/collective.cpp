#include "collective/collective.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline collective {

Collective parse_collective(std::string_view name) {
  std::string word = lower_trimmed(name);
  if (word.starts_with("mpi_")) word.erase(0, 4);
  for (const Collective collective : all_collectives) {
    if (name_of(collective) == word) return collective;
  }
  throw InputError(unknown_name("collective", name, {collective_names.begin(), collective_names.end()}));
}

}  // namespace tutti::inline collective
