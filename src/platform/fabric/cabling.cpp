#include "platform/fabric/cabling.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tutti::inline platform {
namespace {

enum class FileFormat : std::uint8_t { unknown, toml, slurm_conf, slurm_yaml, ibnetdiscover };

FileFormat format_shown_by(std::string_view line) {
  constexpr std::size_t telling_part = 80;
  const std::string start = lower_trimmed(line.substr(0, std::min(line.find('#'), telling_part)));
  const std::vector<std::string> words = split_fields(start, " \t=:\"'[{-");
  if (words.empty()) return FileFormat::unknown;
  const auto is_one_of = [&](std::initializer_list<std::string_view> keys) {
    return std::ranges::find(keys, words[0]) != keys.end();
  };
  if (is_one_of({"%yaml"})) return FileFormat::slurm_yaml;
  const std::size_t sign = start.find_first_of("=:");
  if (sign != std::string::npos && start[sign] == '=') {
    if (is_one_of({"version"})) return FileFormat::toml;
    if (is_one_of({"switchname", "blockname", "blocksizes", "ringname"})) return FileFormat::slurm_conf;
    if (is_one_of({"vendid", "switchguid", "caguid"})) return FileFormat::ibnetdiscover;
  } else if (sign != std::string::npos && is_one_of({"topology", "cluster_default"})) {
    return FileFormat::slurm_yaml;
  }
  if (is_one_of({"include"}) && words.size() > 1 && start.ends_with(".conf")) return FileFormat::slurm_conf;
  const bool is_device = is_one_of({"switch", "ca", "hca", "sw"}) && words.size() > 2 && whole_number(words[1]);
  return is_device && !start.starts_with('-') ? FileFormat::ibnetdiscover : FileFormat::unknown;
}

// By the first line that tells, or else by the name.
FileFormat format_of(std::string_view text, const std::string& file) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (const FileFormat format = format_shown_by(line); format != FileFormat::unknown) return format;
  }
  if (file.ends_with(".yaml") || file.ends_with(".yml")) return FileFormat::slurm_yaml;
  return file.ends_with(".conf") ? FileFormat::slurm_conf : FileFormat::unknown;
}

}  // namespace

bool is_topology_file(std::string_view text, const std::string& file) {
  const FileFormat format = format_of(text, file);
  return format != FileFormat::unknown && format != FileFormat::toml;
}

Cabling read_cabling(std::string_view text, const std::string& file, const std::string& name) {
  const FileFormat format = format_of(text, file);
  if (format == FileFormat::slurm_yaml) return read_slurm_yaml(text, file, name);
  if (!name.empty()) throw InputError(fmt::format("'{}' is no topology.yaml, so leave out network.name", file));
  if (format == FileFormat::slurm_conf) return read_slurm_conf(text, file);
  if (format == FileFormat::ibnetdiscover) return read_ibnetdiscover(text, file);
  throw InputError(fmt::format("'{}' is not topology.conf, topology.yaml or the output of ibnetdiscover", file));
}

}  // namespace tutti::inline platform
