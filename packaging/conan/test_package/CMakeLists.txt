cmake_minimum_required(VERSION 3.15)
project(test_package LANGUAGES CXX)

find_package(weft REQUIRED CONFIG)

add_executable(test_package test_package.cpp)
target_compile_features(test_package PRIVATE cxx_std_20)
target_link_libraries(test_package PRIVATE weft::native)
if(WITH_IO)
  target_compile_definitions(test_package PRIVATE WITH_IO)
  target_link_libraries(test_package PRIVATE weft::io)
endif()
