tutti_test(protocol Tutti::world Tutti::select)
