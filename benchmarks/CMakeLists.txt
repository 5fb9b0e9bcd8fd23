add_custom_target(benchmarks)
function(weft_add_benchmark name)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE weft_program ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  add_dependencies(benchmarks ${name})
endfunction()

weft_add_benchmark(weft_bench)
weft_add_benchmark(scaling_bench)

find_package(OpenBLAS CONFIG QUIET)
if(OpenBLAS_FOUND)
  weft_add_benchmark(gemm_bench ${OpenBLAS_LIBRARIES})
  target_include_directories(gemm_bench SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
else()
  message(STATUS "weft: leaving out gemm_bench, which needs OpenBLAS")
endif()

# compile_time/compare.py builds this one with a bare compiler line. The target only shows it to clang-tidy.
add_library(compile_time OBJECT EXCLUDE_FROM_ALL compile_time/weft_mlp.cpp)
target_link_libraries(compile_time PRIVATE weft_program)
