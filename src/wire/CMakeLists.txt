tutti_library(wire)
# The reduction kernels rely on the vectoriser.
target_compile_options(tutti_wire PRIVATE -ftree-vectorize -fwrapv)
