find_package(Boost CONFIG REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
tutti_library(calibrate PUBLIC Tutti::collective Tutti::platform PRIVATE Tutti::select Tutti::sim Eigen3::Eigen Boost::headers absl::strings)
