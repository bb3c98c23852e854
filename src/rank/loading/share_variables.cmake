# cmake -DNM=... -DRUNTIME=... -DEXPORTS=... -DOUTPUT=... -P share_variables.cmake
# Adds the runtime's variables to a version script. A library that has its own copy of an inline variable uses the
# runtime's only if it exports that copy. It must export no others, or libraries of different ABIs would share them.
execute_process(COMMAND ${NM} -D --defined-only ${RUNTIME} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [uVW] _Z[A-Za-z0-9_]+" variables "${symbols}")
list(TRANSFORM variables REPLACE " [uVW] " "")
file(READ ${EXPORTS} script)
string(REPLACE "global:" "global: ${variables};" script "${script}")
file(WRITE ${OUTPUT} "${script}")
