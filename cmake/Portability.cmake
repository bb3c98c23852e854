# For systems older than the one that Tutti is developed on. See docs/installing.md.

include(CheckFunctionExists)
check_function_exists(_Fork TUTTI_HAS_GLIBC_2_34)
if(NOT TUTTI_HAS_GLIBC_2_34)
  include_directories(BEFORE SYSTEM ${PROJECT_SOURCE_DIR}/src/old_glibc)
  # These were not yet part of libc.
  foreach(language C CXX)
    string(APPEND CMAKE_${language}_STANDARD_LIBRARIES " -Wl,--push-state,--as-needed -ldl -lpthread -lrt -Wl,--pop-state")
  endforeach()
endif()

# `tutti exec` loads modules into programs that may already have an older C++ library than Tutti's. So these modules get
# a copy of their own, and use nothing that needs the shared one.
if(TUTTI_PORTABLE)
  string(APPEND CMAKE_MODULE_LINKER_FLAGS " -static-libstdc++")
  add_compile_definitions(FMT_HEADER_ONLY)
  set(CMAKE_INSTALL_RPATH $ORIGIN/../lib $ORIGIN/..)
endif()
