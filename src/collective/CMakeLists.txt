tutti_library(collective PUBLIC Tutti::support PRIVATE absl::strings)
# GCC takes a unity build's sources for headers, and then warns of every lambda in a coroutine's frame.
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(tutti_collective PRIVATE -Wno-subobject-linkage)
endif()

# A plug-in shares these headers' types with Tutti, and between releases they change while the version does not.
file(GLOB headers *.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(digest "")
foreach(header IN LISTS headers)
  file(SHA1 ${header} part)
  string(SHA1 digest "${digest}${part}")
endforeach()
string(SUBSTRING ${digest} 0 8 digest)
set(release "${PROJECT_VERSION} (headers ${digest})")
set(TUTTI_PLUGIN_RELEASE ${release} PARENT_SCOPE)
set_source_files_properties(plugins.cpp PROPERTIES COMPILE_DEFINITIONS TUTTI_PLUGIN_RELEASE="${release}")
