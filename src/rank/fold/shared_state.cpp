#include "rank/fold/shared_state.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace tutti::fold {
namespace {

SharedState map_state() {
  const char* const number = std::getenv(protocol::folding_variable);
  const int file = number != nullptr ? std::atoi(number) : -1;
  std::uint64_t signature = 0;  // a descendant may have closed the descriptor and used its number again
  if (pread(file, &signature, sizeof signature, 0) != sizeof signature || signature != protocol::folding_signature)
    return {};
  void* const memory = mmap(nullptr, sizeof(protocol::FoldingState), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? SharedState() : SharedState{static_cast<protocol::FoldingState*>(memory), file};
}

}  // namespace

const SharedState& shared_state() {
  static const SharedState shared = map_state();
  return shared;
}

}  // namespace tutti::fold
