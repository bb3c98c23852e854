pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
tutti_library(record_file PUBLIC Tutti::protocol PRIVATE PkgConfig::ZSTD)
target_include_directories(tutti_record_file SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
