tutti_test(sim Tutti::sim)
