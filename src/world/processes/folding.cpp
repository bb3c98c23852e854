#include "world/processes/folding.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

#include "support/files.hpp"

namespace tutti::world {

using protocol::FoldingState;

// Not a SharedFile, since the ranks lengthen it as they need.
Folding::Folding(const protocol::FoldingSettings& settings)
    : file_(inheritable(Descriptor(memfd_create("tutti-folding", MFD_CLOEXEC)))), threshold_(settings.threshold) {
  const auto put = [this](const auto& value, off_t offset) {
    if (pwrite(file_.number(), &value, sizeof value, offset) != sizeof value)
      throw std::system_error(errno, std::generic_category(), "cannot set up memory to share with the ranks");
  };
  put(protocol::folding_signature, offsetof(FoldingState, signature));
  put(settings, offsetof(FoldingState, settings));
  put(std::byte{}, protocol::shared_block_offset - 1);
  setenv(protocol::folding_variable, std::to_string(file_.number()).c_str(), 1);
  if (settings.threshold == 0) return;
  // First, so that it also comes before an allocator that the user preloads.
  const char* const others = std::getenv("LD_PRELOAD");
  const std::string allocator = installed_library(protocol::folding_allocator);
  setenv("LD_PRELOAD", (others != nullptr ? fmt::format("{}:{}", allocator, others) : allocator).c_str(), 1);
}

protocol::FoldingTotals Folding::totals() const {
  protocol::FoldingTotals totals{};
  if (pread(file_.number(), &totals, sizeof totals, offsetof(FoldingState, totals)) != sizeof totals) return {};
  return {totals.allocations.load(), totals.bytes.load()};
}

}  // namespace tutti::world
