cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 DESCRIPTION "TensorFlow 1's programming model as a header-only C++20 library" LANGUAGES CXX)

option(WEFT_BUILD_EXAMPLES "Build the examples" OFF)
option(WEFT_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(WEFT_WARNINGS_AS_ERRORS "Fail on a warning in the tests, examples and benchmarks" OFF)
option(WEFT_NATIVE "Build the tests, examples and benchmarks for this machine's CPU" ON)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and the examples" ON)
endif()
set(WEFT_BUILD_TESTS OFF)
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  set(WEFT_BUILD_TESTS ON)
  set(WEFT_BUILD_EXAMPLES ON)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

add_library(weft INTERFACE)
add_library(weft::weft ALIAS weft)
target_compile_features(weft INTERFACE cxx_std_20)
target_include_directories(weft INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(weft INTERFACE Threads::Threads "$<BUILD_INTERFACE:xtensor;xsimd;weft_hana>")

# weft::weft forces no flags. weft::native adds those for the building machine's CPU.
add_library(weft_native INTERFACE)
add_library(weft::native ALIAS weft_native)
set_target_properties(weft_native PROPERTIES EXPORT_NAME native)
target_link_libraries(weft_native INTERFACE weft)
target_compile_options(weft_native INTERFACE "$<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-march=native>"
                                             "$<$<AND:$<CXX_COMPILER_ID:GNU,Clang,AppleClang>,$<CONFIG:>>:-O2>")

include(cmake/Install.cmake)

if(WEFT_BUILD_EXAMPLES OR WEFT_BUILD_BENCHMARKS)
  include(cmake/Programs.cmake)
endif()
if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
