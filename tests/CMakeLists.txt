# Every translation unit parses weft anew, so the test files of a program are built as one.
function(weft_add_test_program name)
  set(sources)
  foreach(folder IN LISTS ARGN)
    file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp)
    set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${name})
    list(APPEND sources ${files})
  endforeach()
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support)
  target_precompile_headers(${name} REUSE_FROM test_support)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_library(test_support STATIC ${PROJECT_SOURCE_DIR}/examples/support/allocations.cpp)
target_link_libraries(test_support PUBLIC weft_program weft::io Catch2::Catch2WithMain)
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/examples)
target_compile_definitions(test_support PUBLIC WEFT_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_precompile_headers(test_support PRIVATE support/test.hpp)
# The tests are bound by compile time. The library, which has the kernels, is optimized all the same.
target_link_libraries(test_support PUBLIC weft_unoptimized)

# Eigen is compiled once, for all programs that use <weft/linalg.hpp>.
add_library(test_matrix_ops STATIC support/matrix_ops.cpp)
target_link_libraries(test_matrix_ops PUBLIC weft_program weft::linalg PRIVATE weft_unoptimized)

weft_add_test_program(file_tests records checkpoint tables images summary graph_def)
weft_add_test_program(op_tests ops array_ops nn_ops)
weft_add_test_program(model_tests train layers rnn)
weft_add_test_program(core_tests core formula kernel graph session variable control_flow)
weft_add_test_program(data_tests data)
weft_add_test_program(math_tests linalg signal)
target_link_libraries(math_tests PRIVATE test_matrix_ops weft::signal)
set_tests_properties(core_tests op_tests PROPERTIES COST 10) # the longest start first
include(nn_ops/plugins.cmake)

add_subdirectory(conformance conformance_files)
add_subdirectory(interop)
if(TARGET weft::mpi)
  add_subdirectory(distribute)
endif()
include(builds.cmake)
include(examples.cmake)
