#include "world/failure.hpp"

namespace tutti::world {

void report_stray_write(Rank rank) {
  throw RunFailure(fmt::format("rank {} overwrote the memory of its MPI library; look for a stray write in it", rank));
}

void report_stray_write() {
  throw RunFailure("a rank overwrote the memory of its MPI library; look for a stray write");
}

std::string name_ranks(const std::vector<Rank>& ranks) {
  constexpr int most_runs = 6;
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  std::size_t first = 0;
  for (int run = 0; run < most_runs && first < ranks.size(); ++run) {
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", run > 0 ? ", " : "", ranks[first]);
    if (last > first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return first < ranks.size() ? fmt::format("{} and {} more", text, ranks.size() - first) : text;
}

}  // namespace tutti::world
