tutti_library(protocol)
# The reduction kernels rely on the vectoriser.
target_compile_options(tutti_protocol PRIVATE -ftree-vectorize -fwrapv)
