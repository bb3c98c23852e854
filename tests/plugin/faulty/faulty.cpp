// A broadcast that forgets the last rank, declared with the mistake that FAULT names.

#include <cstdlib>

#include "plugin/plugin.hpp"

namespace tutti {
namespace {

Steps forgetful(Call c) {
  if (c.is_root()) {
    for (Rank rank = 0; rank + 1 < c.size; ++rank) {
      if (rank != c.root) co_await c.send(rank, c.output);
    }
  } else if (c.rank + 1 < c.size) {
    co_await c.recv(c.root, c.output);
  }
}

}  // namespace

std::vector<Algorithm> plugin::algorithms() {
  const char* given = std::getenv("FAULT");
  const std::string_view fault = given == nullptr ? "" : given;
  Algorithm entry{.collective = Collective::bcast, .name = "forgetful", .body = forgetful};
  if (fault == "clash") entry.name = "binomial";
  if (fault == "capitals") entry.name = "MyTree";
  if (fault == "bodiless") entry.body = nullptr;
  if (fault == "endless") entry.phases = {{"rest", Collective::bcast, "forgetful"}};
  return {entry};
}

}  // namespace tutti
