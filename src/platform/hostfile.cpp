#include "platform/hostfile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

struct HostfileEntry {
  std::string host;
  std::int64_t slots = 1;
};

// NAME, NAME:COUNT or NAME slots=COUNT, with any blanks. Open MPI's max_slots stands in for a missing slots.
HostfileEntry parse_hostfile_entry(const std::string& line) {
  const std::vector<std::string> words = split_fields(line, " \t:=");
  const auto count = [&](std::size_t word) { return parse_whole(words[word], 0, most_ranks); };
  if (words.size() == 2 && line.find(':') != std::string::npos) return {words[0], count(1)};
  std::optional<std::int64_t> slots;
  bool is_well_formed = words.size() % 2 == 1 && !line.ends_with(':');
  for (std::size_t word = 1; is_well_formed && word < words.size(); word += 2) {
    const std::string key = lower_trimmed(words[word]);
    const bool is_most = key == "max_slots" || key == "max-slots";
    is_well_formed = is_most || key == "slots";
    if (is_well_formed && !(is_most && slots)) slots = count(word + 1);
  }
  if (!is_well_formed) {
    throw InputError(
        fmt::format("cannot read '{:.80}'; write one host a line: NAME, NAME:COUNT or NAME slots=COUNT", line));
  }
  return {words[0], slots.value_or(1)};
}

}  // namespace

std::vector<HostId> read_hostfile(std::string_view text, const std::string& file,
                                  const std::function<HostId(const std::string&)>& find_host) {
  std::vector<HostId> slots;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::string content = trimmed(line.substr(0, line.find('#')));
    if (content.empty()) continue;
    try {
      const HostfileEntry entry = parse_hostfile_entry(content);
      slots.resize(to_size(within_limit(std::ssize(slots) + entry.slots, most_ranks, "slots")), find_host(entry.host));
    } catch (const InputError& error) {
      throw InputError(file, number, error.what());
    }
  }
  if (slots.empty()) throw InputError(fmt::format("the hostfile '{}' lists no host", file));
  return slots;
}

}  // namespace tutti::inline platform
