# A user's project, which takes weft from an installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
find_package(weft 0.1 REQUIRED)
add_executable(quickstart ../../examples/quickstart.cpp)
target_link_libraries(quickstart PRIVATE weft::weft)
