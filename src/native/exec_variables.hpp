#pragma once

namespace tutti {

// How `tutti exec` tells the preloaded library its options. Lists have one item a line.
inline constexpr const char* exec_selector_variable = "TUTTI_EXEC_SELECTOR";
inline constexpr const char* exec_forced_variable = "TUTTI_EXEC_ALGORITHMS";  // COLLECTIVE=SPEC
inline constexpr const char* exec_mca_variable = "TUTTI_EXEC_MCA";            // NAME=VALUE
inline constexpr const char* exec_report_variable = "TUTTI_EXEC_REPORT";
inline constexpr const char* exec_quiet_variable = "TUTTI_EXEC_QUIET";

}  // namespace tutti
