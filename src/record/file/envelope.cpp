#include "record/file/envelope.hpp"

#include <fmt/core.h>

#include <charconv>

#include "record/file/encoding.hpp"
#include "support/error.hpp"

namespace tutti::record {
namespace {

constexpr std::string_view signature = "Tutti recording ";
constexpr std::string_view version_line = "1\n";

// It says where the contents begin; they end where it does.
std::string last_line(Bytes offset) { return fmt::format("\nend {:016x}\n", offset); }

std::string first_bytes(const BlockFile& file) {
  return file.read({0, std::min(file.size(), std::ssize(signature) + 8)});
}

}  // namespace

void begin_recording(BlockFile& file) { file.append(fmt::format("{}{}", signature, version_line)); }

void end_recording(BlockFile& file, const Contents& contents) {
  file.append(last_line(file.append_block(encode(contents)).offset));
}

bool looks_like_recording(const BlockFile& file) {
  const std::string first = first_bytes(file);
  constexpr std::string_view start_of_frame = "\x28\xB5\x2F\xFD";
  return first.starts_with(signature) || signature.starts_with(first) || first.find(start_of_frame) != first.npos;
}

Contents read_contents(const BlockFile& file) {
  if (!first_bytes(file).starts_with(signature))
    throw InputError(file.size() == 0 ? "it is empty" : "it is truncated or damaged, or was not written by --record");
  const Bytes end = file.size() - std::ssize(last_line(0));
  const std::string version = first_bytes(file).substr(signature.size());
  if (version.size() >= version_line.size() && !version.starts_with(version_line))
    throw InputError("it is not of version 1 of the format; replay it with the release that recorded it");
  const std::string line = end < 0 ? "" : file.read({end, file.size() - end});
  Bytes offset = 0;
  std::from_chars(line.data() + line.find(' ') + 1, line.data() + line.size(), offset, 16);
  if (line != last_line(offset) || offset < 0) throw InputError("it is truncated, or its end is damaged");
  try {
    return decode<Contents>(file.read_block({offset, end - offset}));
  } catch (const InputError& error) {
    throw InputError(fmt::format("it is damaged: {}", error.what()));
  }
}

}  // namespace tutti::record
