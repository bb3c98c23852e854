#pragma once

#include <functional>
#include <string>
#include <string_view>

// For files that are too large to hold in memory.
namespace tutti::inline support {

// Guards a file from the outputs, as read_text_file() does. Throws InputError.
void claim_input(const std::string& path);

// Where there should be room for work on an output file: its own folder, or "" for a device or pipe.
// Throws InputError if it cannot be written.
std::string folder_for_drafts(const std::string& path);

using PartWriter = std::function<void(std::string_view)>;
using PartSource = std::function<void(const PartWriter&)>;

// As write_file(), with contents that are given a part at a time.
void write_file_in_parts(const std::string& path, const PartSource& contents);

}  // namespace tutti::inline support
