#pragma once

namespace tutti::native {

inline constexpr const char* exec_library = "libtutti_exec.so";

// How `tutti exec` tells the preloaded library its options. Lists have one item a line. It always sets the selector.
// preload/exit_status.c spells some of these too.
inline constexpr const char* exec_selector_variable = "TUTTI_EXEC_SELECTOR";
inline constexpr const char* exec_forced_variable = "TUTTI_EXEC_ALGORITHMS";  // COLLECTIVE=SPEC
inline constexpr const char* exec_mca_variable = "TUTTI_EXEC_MCA";            // NAME=VALUE
inline constexpr const char* exec_learn_variable = "TUTTI_EXEC_LEARN";
inline constexpr const char* exec_report_variable = "TUTTI_EXEC_REPORT";
inline constexpr const char* exec_record_variable = "TUTTI_EXEC_RECORD";
inline constexpr const char* exec_program_variable = "TUTTI_EXEC_PROGRAM";
inline constexpr const char* exec_quiet_variable = "TUTTI_EXEC_QUIET";
inline constexpr const char* exec_host_buffers_variable = "TUTTI_EXEC_HOST_BUFFERS";
// The process that `tutti exec` became, until it calls MPI.
inline constexpr const char* exec_process_variable = "TUTTI_EXEC_PROCESS";

// Read where the library is preloaded without `tutti exec`.
inline constexpr const char* site_rules_variable = "TUTTI_RULES";
inline constexpr const char* site_summary_variable = "TUTTI_SUMMARY";

}  // namespace tutti::native
