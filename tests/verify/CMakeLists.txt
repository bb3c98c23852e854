tutti_test(verify Tutti::verify nlohmann_json::nlohmann_json rapidcheck)
add_dependencies(verify_test tutti)

# Users build this one against an installation; tests/acceptance/install.sh does that too.
add_executable(library_example ${PROJECT_SOURCE_DIR}/examples/library/new_algorithm.cpp)
target_link_libraries(library_example PRIVATE Tutti::tutti)
add_dependencies(tests library_example)
add_test(NAME verify.LibraryExample COMMAND library_example)
