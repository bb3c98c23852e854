# What `make install` and `make package` deliver. Nothing records the prefix, so an installation can be moved.

include(CMakePackageConfigHelpers)

# Installs whatever FOLDER and the folders below it build into the private library folder.
function(tutti_install_private_files folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      get_target_property(output ${target} RUNTIME_OUTPUT_DIRECTORY)
    elseif(type MATCHES "SHARED|MODULE")
      get_target_property(output ${target} LIBRARY_OUTPUT_DIRECTORY)
    else()
      continue()
    endif()
    cmake_path(RELATIVE_PATH output BASE_DIRECTORY ${PROJECT_BINARY_DIR})
    if(output MATCHES "^${TUTTI_PRIVATE_LIBDIR}")
      install(TARGETS ${target} DESTINATION ${output})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    tutti_install_private_files(${child})
  endforeach()
endfunction()

# The program.
install(TARGETS tutti DESTINATION bin)
get_directory_property(folders SUBDIRECTORIES)
foreach(folder IN LISTS folders)
  cmake_path(RELATIVE_PATH folder OUTPUT_VARIABLE relative)
  if(relative MATCHES "^src/")
    tutti_install_private_files(${folder})
  endif()
endforeach()

install(DIRECTORY docs DESTINATION share/doc/tutti)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/tutti)
install(FILES LICENSE DESTINATION share/doc/tutti RENAME copyright)
install(DIRECTORY examples platforms rules DESTINATION share/tutti
  PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE REGEX "examples/CMakeLists.txt$" EXCLUDE)

# What `tutti plugin` needs, beside the library's headers.
install(TARGETS tutti_plugin DESTINATION ${TUTTI_PRIVATE_LIBDIR})
install(FILES src/plugin/plugin.hpp DESTINATION include/tutti/plugin)

# What `tutti cc` includes.
install(DIRECTORY src/rank/annotations/include/ DESTINATION include/tutti/annotations)

# The C++ library, for find_package(Tutti).
add_library(tutti_library INTERFACE)
add_library(Tutti::tutti ALIAS tutti_library)
set_target_properties(tutti_library PROPERTIES EXPORT_NAME tutti)
install(TARGETS tutti_library EXPORT Tutti)
foreach(name support collective select verify platform sim search)
  target_link_libraries(tutti_library INTERFACE tutti_${name})
  install(TARGETS tutti_${name} EXPORT Tutti DESTINATION lib INCLUDES DESTINATION include/tutti)
  install(DIRECTORY src/${name} DESTINATION include/tutti FILES_MATCHING PATTERN *.hpp)
endforeach()
install(EXPORT Tutti NAMESPACE Tutti:: FILE TuttiTargets.cmake DESTINATION lib/cmake/Tutti)
write_basic_package_version_file(TuttiConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/TuttiConfig.cmake ${PROJECT_BINARY_DIR}/TuttiConfigVersion.cmake DESTINATION lib/cmake/Tutti)

# The Debian package. Its dependencies are read from the binaries.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The Tutti project")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs unmodified MPI programs on a simulated cluster or on real MPI, with
verified collective algorithms chosen as the main MPI libraries would.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libmpich-dev, mpich")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "cmake, g++, libabsl-dev, libfmt-dev, libpugixml-dev, libtomlplusplus-dev, libyaml-cpp-dev, nlohmann-json3-dev")
include(CPack)
