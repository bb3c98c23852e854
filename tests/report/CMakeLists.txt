tutti_test(report Tutti::report)
