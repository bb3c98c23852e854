#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "platform/fabric/slurm_shapes.hpp"
#include "platform/limits.hpp"
#include "platform/values.hpp"
#include "support/files.hpp"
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
    throw InputError(fmt::format("cannot read '{:.80}'; write SwitchName=NAME Nodes=LIST", line));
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

class SlurmConfReader {
 public:
  void read(std::string_view text, const std::string& file) {
    if (!files_.insert(std::filesystem::path(file).lexically_normal()).second) {
      throw InputError(fmt::format("'{}' is included twice", file));
    }
    for_each_line(text, file, [&](const std::string& whole, std::size_t number) {
      const std::string line = trimmed(whole.substr(0, whole.find('#')));
      const std::size_t blank = std::min(line.find_first_of(" \t"), line.size());
      if (lower_trimmed(line.substr(0, blank)) == "include") return include(trimmed(line.substr(blank)), file);
      if (!line.empty()) add(conf_record(line), file_and_line(file, number));
    });
  }

  Cabling cabling(const std::string& file) const {
    if (groups_.empty()) throw InputError(file, 1, "the file has no SwitchName, BlockName or RingName");
    Cabling cabling = groups_.contains("switchname")  ? tree_cabling(groups_.at("switchname"), file)
                      : groups_.contains("blockname") ? block_cabling(groups_.at("blockname"), block_sizes_, file)
                                                      : ring_cabling(groups_.at("ringname"), file);
    if (groups_.size() > 1) {
      cabling.notes.push_back("the file mixes kinds of record, and is read only as " + cabling.kind);
    }
    return cabling;
  }

 private:
  void include(std::string name, const std::string& includer) {
    constexpr std::int64_t most_files = 1024;
    within_limit(std::ssize(files_), most_files, "included files");
    std::erase(name, '"');
    if (name.find("%c") != std::string::npos) throw InputError("write the cluster's name in place of %c");
    const std::string path = std::filesystem::path(includer).parent_path() / name;
    read(read_text_file(path, "included file", largest_platform_file), path);
  }

  void add(std::map<std::string, std::string> record, const std::string& place) {
    for (const std::string& size : split_fields(record["blocksizes"], ", ")) {
      block_sizes_.push_back(parse_whole(size, 1, most_hosts));
    }
    check_block_sizes(block_sizes_);
    for (const char* key : {"switchname", "blockname", "ringname"}) {
      if (record[key].empty()) continue;
      if (record[key].find_first_of(" \t") != std::string::npos) {
        throw InputError(
            fmt::format("the name '{:.80}' has a blank; write Nodes= or Switches= before a list", record[key]));
      }
      groups_[key].push_back({record[key], expand_(record["nodes"]), expand_(record["switches"]), place});
      return;
    }
    if (record["blocksizes"].empty() && !record.contains("aggregatedblock")) {
      throw InputError("the line has no SwitchName, BlockName or RingName; to continue a line, end it with \\");
    }
  }

  std::set<std::filesystem::path> files_;
  std::map<std::string, std::vector<SlurmGroup>> groups_;  // by the key that names them
  std::vector<std::int64_t> block_sizes_;
  ListExpander expand_;
};

}  // namespace

Cabling read_slurm_conf(std::string_view text, const std::string& file) {
  SlurmConfReader reader;
  reader.read(text, file);
  return reader.cabling(file);
}

}  // namespace tutti::inline platform
