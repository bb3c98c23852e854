tutti_test(support)
