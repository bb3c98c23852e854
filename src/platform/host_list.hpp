#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::inline platform {

inline constexpr std::int64_t most_listed_hosts = 1 << 18;  // whose names, unlike those of a cluster, take memory

// The names in a list of Slurm's, such as "elm[09-12,15],r[1-2]n[08-10]", in order. Throws InputError.
std::vector<std::string> expand_host_list(std::string_view list);

// The numbers in a list like SLURM_TASKS_PER_NODE: "8(x3),4" is 8, 8, 8 and 4. Throws InputError.
std::vector<std::int64_t> expand_task_counts(std::string_view list);

// In lower case and without its domain.
std::string short_host_name(std::string_view name);

// For a message: "elm1 and elm2", or "elm1, elm2, elm3 and 7 more".
std::string some_names(std::span<const std::string> names);

}  // namespace tutti::inline platform
