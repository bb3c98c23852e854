tutti_test(denoise Tutti::denoise)
