tutti_library(collective PUBLIC Tutti::support PRIVATE absl::strings)
# GCC takes a unity build's sources for headers, and then warns of every lambda in a coroutine's frame.
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(tutti_collective PRIVATE -Wno-subobject-linkage)
endif()
