tutti_test(calibrate Tutti::calibrate Tutti::sim)
add_dependencies(calibrate_test tutti)
