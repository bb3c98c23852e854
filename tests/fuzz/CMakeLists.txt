# Only run.sh turns this on: it needs Clang, and every library built with coverage.
option(TUTTI_FUZZ "Build the libFuzzer targets" OFF)
if(NOT TUTTI_FUZZ)
  return()
endif()

# The trace parser comes as a source, since its library would bring the whole engine along.
add_executable(fuzz_parsers fuzz_parsers.cpp ${PROJECT_SOURCE_DIR}/src/trace/simgrid/actions.cpp)
target_link_libraries(fuzz_parsers PRIVATE Tutti::platform Tutti::select Tutti::calibrate absl::strings)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)

add_executable(fuzz_recording fuzz_recording.cpp)
target_link_libraries(fuzz_recording PRIVATE Tutti::record_file)
target_link_options(fuzz_recording PRIVATE -fsanitize=fuzzer)
