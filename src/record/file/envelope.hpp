#pragma once

#include "record/file/block_file.hpp"

namespace tutti::record {

// A recording is what begin_recording() writes, then the ranks' blocks, then what end_recording() writes.
void begin_recording(BlockFile& file);
void end_recording(BlockFile& file, const Contents& contents);

// Throws InputError unless the file begins and ends so, and is of this version.
Contents read_contents(const BlockFile& file);
// Also if it is cut short or its start is damaged.
bool looks_like_recording(const BlockFile& file);

}  // namespace tutti::record
