#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "platform/fabric/slurm_shapes.hpp"
#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "support/lines.hpp"

namespace tutti::inline platform {
namespace {

// The last five are those that `scontrol show topology` adds, or that Slurm itself ignores.
const std::vector<std::string> conf_keys = {"switchname", "switches",        "nodes",    "blockname",
                                            "blocksizes", "ringname",        "level",    "blockindex",
                                            "blocksize",  "aggregatedblock", "linkspeed"};

// Keys are in lower case. A value runs up to the next key, so blanks in a list or around a sign do no harm.
std::map<std::string, std::string> conf_record(const std::string& line) {
  std::vector<std::string> parts = trimmed_parts(line, "=");
  if (parts.size() < 2) {
    throw InputError(lower_trimmed(line).starts_with("include")
                         ? "Include is not supported; put that file's lines here"
                         : fmt::format("cannot read '{:.80}'; write SwitchName=NAME Nodes=LIST", line));
  }
  std::map<std::string, std::string> record;
  std::string key = lower_trimmed(parts[0]);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::size_t next_key = i + 1 < parts.size() ? parts[i].find_last_of(" \t") + 1 : parts[i].size();
    std::string value = trimmed(parts[i].substr(0, next_key));
    std::erase(value, '"');
    if (std::ranges::count(conf_keys, key) == 0) throw InputError(unknown_name("key", key, conf_keys));
    if (!record.emplace(key, value == "(null)" ? "" : value).second) {
      throw InputError(fmt::format("'{}' is given twice; write one record on each line", key));
    }
    key = lower_trimmed(parts[i].substr(next_key));
  }
  return record;
}

}  // namespace

Cabling read_slurm_conf(std::string_view text, const std::string& file) {
  std::map<std::string, std::vector<SlurmGroup>> groups;  // by the key that names them
  std::vector<std::int64_t> block_sizes;
  ListExpander expand;
  for_each_line(text, file, [&](const std::string& line, std::size_t number) {
    if (line.starts_with('#')) return;
    std::map<std::string, std::string> record = conf_record(line.substr(0, line.find('#')));
    for (const std::string& size : split_fields(record["blocksizes"], ", ")) {
      block_sizes.push_back(parse_whole(size, 1, most_hosts));
    }
    check_block_sizes(block_sizes);
    for (const char* key : {"switchname", "blockname", "ringname"}) {
      if (record[key].empty()) continue;
      if (record[key].find_first_of(" \t") != std::string::npos) {
        throw InputError(
            fmt::format("the name '{:.80}' has a blank; write Nodes= or Switches= before a list", record[key]));
      }
      groups[key].push_back({record[key], expand(record["nodes"]), expand(record["switches"]), number});
      return;
    }
    if (record["blocksizes"].empty() && !record.contains("aggregatedblock")) {
      throw InputError("the line has no SwitchName, BlockName or RingName; to continue a line, end it with \\");
    }
  });
  if (groups.empty()) throw InputError(file, 1, "the file has no SwitchName, BlockName or RingName");
  Cabling cabling = groups.contains("switchname")  ? tree_cabling(groups.at("switchname"), file)
                    : groups.contains("blockname") ? block_cabling(groups.at("blockname"), block_sizes, file)
                                                   : ring_cabling(groups.at("ringname"), file);
  if (groups.size() > 1) cabling.notes.push_back("the file mixes kinds of record, and is read only as " + cabling.kind);
  return cabling;
}

}  // namespace tutti::inline platform
