# What `tutti plugin` links into a user's plug-in. It needs nothing but the C++ runtime.
set(collective ${PROJECT_SOURCE_DIR}/src/collective)
file(GLOB shared_steps CONFIGURE_DEPENDS ${collective}/moves/*.cpp ${collective}/patterns/*.cpp)
add_library(tutti_plugin STATIC
  start.cpp ${shared_steps} ${collective}/frame_pool.cpp ${collective}/group.cpp ${collective}/layout.cpp)
target_include_directories(tutti_plugin PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tutti_plugin PRIVATE TUTTI_PLUGIN_RELEASE="${TUTTI_PLUGIN_RELEASE}")
target_compile_options(tutti_plugin PRIVATE -fno-sanitize=all)
set_target_properties(tutti_plugin PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# The headers lie where an installation has them.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/tutti)
foreach(name support collective plugin)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${PROJECT_BINARY_DIR}/include/tutti/${name} SYMBOLIC)
endforeach()
