#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::inline platform {

// Those that have a key smpi/COLLECTIVE.
inline constexpr std::array<std::string_view, 11> smpi_tunable_collectives = {
    "allgather", "allgatherv", "allreduce", "alltoall",       "alltoallv", "barrier",
    "bcast",     "gather",     "reduce",    "reduce_scatter", "scatter"};
// Those for which SMPI's selector `default` has a pattern of its own. For alltoall it asks Open MPI's.
inline constexpr std::array<std::string_view, 16> smpi_own_defaults = {"allgather",
                                                                       "allgatherv",
                                                                       "allreduce",
                                                                       "alltoallv",
                                                                       "alltoallw",
                                                                       "barrier",
                                                                       "bcast",
                                                                       "exscan",
                                                                       "gather",
                                                                       "gatherv",
                                                                       "reduce",
                                                                       "reduce_scatter",
                                                                       "reduce_scatter_block",
                                                                       "scan",
                                                                       "scatter",
                                                                       "scatterv"};

// A key of any SimGrid release, in lower case and under its name in 3.32.
std::string canonical_key(std::string_view key);

// Whether a setting concerns only SimGrid's own workings or output.
bool is_idle(const std::string& key, const std::string& value);

// For a key of which Tutti supports one value: true if this is it, else throws InputError. False for any other key.
bool is_harmless_value(const std::string& key, const std::string& value);

// The keys that this file knows.
std::vector<std::string> other_keys();

}  // namespace tutti::inline platform
