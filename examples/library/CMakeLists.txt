cmake_minimum_required(VERSION 3.25)
project(NewAlgorithm LANGUAGES CXX)

find_package(Tutti REQUIRED)
add_executable(new_algorithm new_algorithm.cpp)
target_link_libraries(new_algorithm PRIVATE Tutti::tutti)
