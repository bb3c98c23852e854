tutti_library(reduction)
# The kernels rely on the vectoriser.
target_compile_options(tutti_reduction PRIVATE -ftree-vectorize -fwrapv)
set_target_properties(tutti_reduction PROPERTIES TUTTI_PRELOADED ON)
