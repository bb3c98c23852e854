#include "platform/calibration.hpp"

#include <fmt/format.h>

#include <vector>

#include "support/quantity.hpp"

namespace tutti::inline platform {

std::string accuracy_note(const Calibration& calibration, const CallExtent& predicted) {
  const CallExtent& measured = calibration.measured;
  if (measured.nodes == 0) return {};
  std::string text =
      calibration.held_out_calls == 0
          ? "accuracy: unknown, as the calibration kept no calls back to test it\n"
          : fmt::format(
                "accuracy: median error {:.0f}%, and 90% within {:.0f}%, on {} calls that the calibration "
                "kept back\n",
                100 * calibration.median_error, 100 * calibration.ninetieth_error, calibration.held_out_calls);

  // One node shows nothing of the network, and one rank on each nothing of what a node's ranks share.
  const auto is_far = [](std::int64_t count, std::int64_t most) { return count > (most == 1 ? 1 : 8 * most); };
  std::vector<std::string> beyond;
  if (is_far(predicted.nodes, measured.nodes)) {
    beyond.push_back(fmt::format("{} nodes (measured: up to {})", predicted.nodes, measured.nodes));
  }
  if (is_far(predicted.ranks_per_node, measured.ranks_per_node)) {
    beyond.push_back(
        fmt::format("{} ranks per node (measured: up to {})", predicted.ranks_per_node, measured.ranks_per_node));
  }
  if (is_far(predicted.bytes, measured.bytes)) {
    beyond.push_back(
        fmt::format("{} (measured: up to {})", readable_bytes(predicted.bytes), readable_bytes(measured.bytes)));
  }
  if (beyond.empty()) return text;
  return text +
         fmt::format("warning: far outside the calibration, so expect a larger error: {}\n", fmt::join(beyond, ", "));
}

}  // namespace tutti::inline platform
