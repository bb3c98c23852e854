# Defines Tutti::tutti, and its parts Tutti::collective, Tutti::select, Tutti::verify, Tutti::platform and Tutti::sim.

include(CMakeFindDependencyMacro)
foreach(dependency absl fmt nlohmann_json pugixml Threads tomlplusplus yaml-cpp)
  find_dependency(${dependency})
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/TuttiTargets.cmake)
