# Every translation unit compiles the session's planner anew, so the test files of a folder are built as one.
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

add_library(test_support STATIC support/allocations.cpp)
target_link_libraries(test_support PUBLIC weft_program Catch2::Catch2WithMain)
target_include_directories(test_support PUBLIC .)
target_precompile_headers(test_support PRIVATE support/test.hpp)
# The tests are bound by compile time. The examples and benchmarks exercise the build type's own optimization.
target_compile_options(test_support PUBLIC $<$<AND:$<CXX_COMPILER_ID:GNU,Clang>,$<CONFIG:Release>>:-O1>)

weft_add_test_program(kernel_tests core formula kernel)
weft_add_test_program(graph_tests graph)
weft_add_test_program(session_tests session variable train)
weft_add_test_program(control_flow_tests control_flow)
weft_add_test_program(op_tests ops)

include(builds.cmake)
