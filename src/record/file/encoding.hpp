#pragma once

#include <string_view>

#include "record/file/layout.hpp"

// Blocks as Protocol Buffers messages. Whatever decodes throws InputError, with a cause but no file name.
namespace tutti::record {

template <typename Block>
std::string encode(const Block& block);
template <typename Block>
Block decode(std::string_view bytes);

void append_record(std::string& records, const Record& record);
// Consumes the first record.
void take_record(std::string_view& records, Record& record);

}  // namespace tutti::record
