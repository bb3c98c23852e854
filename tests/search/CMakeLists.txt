tutti_test(search Tutti::search)
