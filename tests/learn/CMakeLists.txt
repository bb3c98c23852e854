tutti_test(learn Tutti::learn)
