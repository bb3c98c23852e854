find_package(Boost CONFIG REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
tutti_library(calibrate PUBLIC Tutti::collective Tutti::platform Tutti::sim PRIVATE Tutti::select Eigen3::Eigen Boost::headers absl::strings)
