tutti_test(collective Tutti::collective Tutti::verify)
