file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tutti ${sources})
set_target_properties(tutti PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(tutti PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and CLI11 is slow to optimise. But the linker may use these copies of the standard templates
# everywhere, so a release does not go below -O1.
target_compile_options(tutti PRIVATE $<IF:$<CONFIG:Release>,-O1,-O0>)

# Loading these three shared libraries is a tenth of a small `tutti bench`. Their archives, where there are
# any, come first and so leave them unneeded. The archives are not fit for shared objects, so nothing else links them.
get_target_property(abseil absl::strings LOCATION)
cmake_path(GET abseil PARENT_PATH folder)
file(GLOB archives ${folder}/libabsl_*.a ${folder}/libpugixml.a ${folder}/libyaml-cpp.a)
set(libraries support collective select verify platform sim search report reduction protocol world diagnosis record_file record trace calibrate learn native tune sweep)
list(TRANSFORM libraries PREPEND tutti_)
target_link_libraries(tutti PRIVATE
  "$<LINK_GROUP:RESCAN,${libraries};${archives}>" CLI11::CLI11 nlohmann_json::nlohmann_json absl::strings)
target_link_options(tutti PRIVATE LINKER:--as-needed)
add_dependencies(tutti tutti_plugin)
