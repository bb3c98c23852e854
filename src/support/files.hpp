#pragma once

#include <string>
#include <string_view>

#include "support/units.hpp"

namespace tutti::inline support {

inline constexpr Bytes largest_input_file = 256 * MiB;

// The file's text, less a UTF-8 byte-order mark, and with every kind of line end as "\n".
// `what` names it in errors: "platform", "hostfile".
// Throws InputError if it cannot be read, is larger than `limit`, or is not text.
std::string read_text_file(const std::string& path, std::string_view what, Bytes limit = largest_input_file);

// Throws InputError unless write_file() can be expected to succeed. Call it before long work.
void check_writable(const std::string& path);

// Throws InputError if `output` is the file `other`, which need not exist yet. Either may be empty.
void refuse_to_overwrite(const std::string& other, const std::string& output);

// Sets a file aside as an output of this process, before the work starts. Throws InputError if it is another output,
// standard output, or a file that read_text_file() has read; from then on, read_text_file() refuses it. That also
// guards the inputs that other inputs name. `updated` is the one input that it may replace. An empty path claims
// nothing.
void claim_output(const std::string& path, const std::string& updated = "");

// Replaces the file in one step, so that a failure leaves the old one whole. Throws InputError.
void write_file(const std::string& path, std::string_view contents);

// A file that is installed with Tutti in lib/tutti, found relative to the running program.
std::string installed_library(std::string_view name);

}  // namespace tutti::inline support
