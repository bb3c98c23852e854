tutti_library(support PUBLIC fmt::fmt Threads::Threads PRIVATE absl::strings tomlplusplus::tomlplusplus)
