tutti_test(calibrate Tutti::calibrate Tutti::sim)
