#pragma once

#include <span>
#include <string_view>

#include "support/units.hpp"

// Ranks read and write payloads through files. Mapping those would cost each a fault for every piece, and more to undo.
namespace tutti::client {

inline constexpr std::string_view closed_file_message = "the program closed a file that joins it to `tutti run`";

// Both end the run if they fail.
void read_shared(int file, std::span<std::byte> into, Bytes offset);
void write_shared(int file, std::span<const std::byte> data, Bytes offset);

}  // namespace tutti::client
