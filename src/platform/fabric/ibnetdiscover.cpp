#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "platform/fabric/ib_subnet.hpp"
#include "platform/limits.hpp"
#include "support/lines.hpp"

namespace tutti::inline platform {
namespace {

using DeviceKind = IbSubnet::Kind;

// Of the data on a link such as "4xHDR"; 0 for anything else.
BytesPerSecond link_rate(std::string_view link) {
  static const std::map<std::string, double> lane_gigabits = {{"sdr", 2},    {"ddr", 4},     {"qdr", 8},
                                                              {"fdr10", 10}, {"fdr", 13.64}, {"edr", 25},
                                                              {"hdr", 50},   {"ndr", 100},   {"xdr", 200}};
  constexpr std::int64_t most_lanes = 12;
  const std::size_t times = link.find_first_of("xX");
  const std::int64_t lanes = whole_number(link.substr(0, times)).value_or(0);
  const auto speed = lane_gigabits.find(lower_trimmed(link.substr(times + 1)));
  return speed == lane_gigabits.end() || lanes > most_lanes ? 0 : static_cast<double>(lanes) * speed->second * 1e9 / 8;
}

DeviceKind device_kind(std::string_view word) {
  const std::string name = lower_trimmed(word);
  if (name == "switch" || name == "sw" || name == "s-") return DeviceKind::a_switch;
  if (name == "ca" || name == "hca" || name == "h-") return DeviceKind::adapter;
  return name == "rt" || name == "r-" ? DeviceKind::router : DeviceKind::unknown;
}

// From the first quote to the last, since a description may hold quotes itself.
std::string between_quotes(std::string_view text, char quote) {
  const std::size_t first = text.find(quote);
  const std::size_t last = text.rfind(quote);
  return first == last ? "" : trimmed(text.substr(first + 1, last - first - 1));
}

// Heads and ports alike are BEFORE "ID" AFTER # COMMENT.
struct IbLine {
  explicit IbLine(std::string_view line) {
    const std::size_t open = line.find('"');
    const std::size_t close = line.find('"', open + 1);
    if (open == std::string_view::npos || close == std::string_view::npos) {
      throw InputError(fmt::format("'{:.80}' names no device in quotes; is the file cut short?", line));
    }
    id = line.substr(open + 1, close - open - 1);
    within_limit(std::ssize(id), longest_name, "characters in a name");
    after = line.substr(close + 1);
    if (const std::size_t hash = after.find('#'); hash != std::string_view::npos) comment = after.substr(hash);
  }

  std::string id;
  std::string_view after;
  std::string_view comment;
};

// Of "[21]...".
std::int64_t port_number(std::string_view text) {
  const std::string rest = trimmed(text);
  const auto number = rest.starts_with('[') ? whole_number(rest.substr(1, rest.find(']') - 1)) : std::nullopt;
  if (!number) throw InputError("a port's number is missing; write [PORT] \"PEER\"[PORT]");
  return *number;
}

class IbReader {
 public:
  void read(const std::string& line) {
    if (line.size() > 1 && line[0] == '[' && line.find_first_not_of("0123456789", 1) == line.find(']')) {
      if (device_) read_port(line);  // otherwise it is the time on a message
      return;
    }
    const std::vector<std::string> words = split_fields(line.substr(0, line.find_first_of("\"'(")), " \t");
    const DeviceKind kind = words.size() < 2 || !whole_number(words[1]) ? DeviceKind::unknown : device_kind(words[0]);
    if (kind == DeviceKind::unknown) return;  // GUIDs, comments, headings and error messages
    if (words.size() > 2) return read_port_table_row(line, words);
    const IbLine head(line);
    const std::string description = head.comment.empty() ? head.id : between_quotes(head.comment, '"');
    device_ = subnet_.add_device({head.id, kind, description, true});
  }

  const IbSubnet& subnet() const { return subnet_; }

 private:
  void read_port(const std::string& line) {
    const IbLine port(line);
    const std::size_t peer =
        subnet_.add_device({port.id, device_kind(port.id.substr(0, 2)), between_quotes(port.comment, '"')});
    BytesPerSecond rate = 0;
    for (const std::string& word : split_fields(port.comment.substr(port.comment.rfind('"') + 1), " \t")) {
      rate = std::max(rate, link_rate(word));
    }
    subnet_.add_cable({*device_, port_number(line)}, {peer, port_number(port.after)}, rate);
  }

  // From -p: KIND LID PORT GUID 4x HDR - KIND LID PORT GUID ( 'NEAR' - 'FAR' ), with no far end if unconnected.
  void read_port_table_row(const std::string& line, const std::vector<std::string>& words) {
    constexpr std::ptrdiff_t words_of_an_end = 4;
    const auto dash = std::ranges::find(words, "-");
    if (dash == words.end()) return;
    const std::vector<std::string> names = trimmed_parts(between_quotes(line, '\''), "' - '");
    if (dash - words.begin() < words_of_an_end || words.end() - dash <= words_of_an_end) {
      throw InputError(fmt::format("cannot read the port '{:.80}'; is the file cut short?", line));
    }
    const auto port_at = [&](auto word, const std::string& description, bool is_near) {
      within_limit(std::ssize(word[3]), longest_name, "characters in a GUID");
      return IbSubnet::Port{subnet_.add_device({word[3], device_kind(word[0]), description, is_near}),
                            port_number('[' + word[2] + ']')};
    };
    const IbSubnet::Port near = port_at(words.begin(), names.front(), true);
    subnet_.add_cable(near, port_at(dash + 1, names.back(), false), link_rate(dash[-2] + dash[-1]));
  }

  IbSubnet subnet_;
  std::optional<std::size_t> device_;  // whose ports follow
};

}  // namespace

Cabling read_ibnetdiscover(std::string_view text, const std::string& file) {
  IbReader reader;
  for_each_line(text, file, [&](const std::string& line, std::size_t /*number*/) { reader.read(line); });
  return located(file, [&] { return reader.subnet().cabling(); });
}

}  // namespace tutti::inline platform
