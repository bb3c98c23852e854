# The file format stands apart from the engine, because real jobs load it too.
add_subdirectory(file)
add_subdirectory(run)
