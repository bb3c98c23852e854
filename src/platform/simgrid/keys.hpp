#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace tutti {

// Those that have a key smpi/COLLECTIVE, and the rest.
inline constexpr std::array<std::string_view, 11> smpi_tunable_collectives = {
    "allgather", "allgatherv", "allreduce", "alltoall",       "alltoallv", "barrier",
    "bcast",     "gather",     "reduce",    "reduce_scatter", "scatter"};
inline constexpr std::array<std::string_view, 6> smpi_fixed_collectives = {
    "alltoallw", "exscan", "gatherv", "reduce_scatter_block", "scan", "scatterv"};

// A key of any SimGrid release, in lower case and under its name in 3.32.
std::string canonical_key(std::string_view key);

// Whether the key concerns only SimGrid's own workings or output.
bool is_idle_key(const std::string& key);

// For a key of which Tutti supports one value: true if this is it, else throws InputError. False for any other key.
bool is_harmless_value(const std::string& key, const std::string& value);

// The keys that this file knows.
std::vector<std::string> other_keys();

}  // namespace tutti
