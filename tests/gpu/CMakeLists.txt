# These tests need a GPU, or WEFT_GPU=opencl:cpu. The target `gpu` builds them. Those with the label "every_kernel" are the
# CPU's whole suites, which compile thousands of kernels.

add_executable(gpu_tests EXCLUDE_FROM_ALL failures.cpp kernels.cpp placement.cpp training.cpp)
target_link_libraries(gpu_tests PRIVATE test_support)
target_precompile_headers(gpu_tests REUSE_FROM test_support)
set_target_properties(gpu_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_custom_target(gpu DEPENDS gpu_tests conformance core_tests op_tests training_tests)

# All share a cache of kernels, which the last test compiles for CUDA.
function(weft_add_gpu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" LABEL "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES LABELS "gpu;${arg_LABEL}" TIMEOUT 3600
                       ENVIRONMENT "WEFT_KERNEL_CACHE=${CMAKE_CURRENT_BINARY_DIR}/kernels;${arg_ENVIRONMENT}")
endfunction()

weft_add_gpu_test(gpu_tests COMMAND gpu_tests)

# A test with the tag [cpu] is about the CPU's plans, and those of memory and resources fork, which no driver survives.
set(on_gpu ENVIRONMENT WEFT_TEST_DEVICE=/gpu:0)
foreach(suite IN ITEMS op_tests training_tests)
  weft_add_gpu_test(${suite}_sample_on_gpu COMMAND ${suite} [gpu] ${on_gpu})
endforeach()
foreach(suite IN ITEMS core_tests op_tests training_tests)
  weft_add_gpu_test(${suite}_on_gpu COMMAND ${suite} --filenames-as-tags "~[cpu]~[#memory]~[#resources]" LABEL every_kernel ${on_gpu})
endforeach()
weft_add_gpu_test(conformance_on_gpu COMMAND conformance LABEL every_kernel ${on_gpu})

find_path(WEFT_OPENCL_INCLUDE_DIR CL/cl_ext.h)
if(WEFT_OPENCL_INCLUDE_DIR)
  target_sources(gpu_tests PRIVATE opencl.cpp)
  target_include_directories(gpu_tests SYSTEM PRIVATE ${WEFT_OPENCL_INCLUDE_DIR})
endif()

# A simulator, which reports what a CPU's driver forgives: races, divergent barriers and accesses out of bounds.
find_file(WEFT_OCLGRIND_DRIVER liboclgrind-rt-icd.so PATHS /usr/lib/oclgrind)
if(WEFT_OCLGRIND_DRIVER)
  weft_add_gpu_test(oclgrind COMMAND gpu_tests [tour] ENVIRONMENT WEFT_GPU=opencl OCL_ICD_VENDORS=${WEFT_OCLGRIND_DRIVER}
                    OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_CHECK_API=1)
  set_tests_properties(oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION "Kernel: +weft_kernel;Oclgrind - ")
endif()

find_path(WEFT_CUDA_INCLUDE_DIR nvrtc.h PATHS /usr/local/cuda/include)
if(NOT EXISTS ${WEFT_CUDA_INCLUDE_DIR}/cublas_v2.h)
  return()
endif()
set(folder ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
add_library(cuda_stand_in SHARED EXCLUDE_FROM_ALL cuda_stand_in.cpp)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
add_custom_command(TARGET cuda_stand_in POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${folder}/libcublas.so)
target_include_directories(cuda_stand_in SYSTEM PRIVATE ${WEFT_CUDA_INCLUDE_DIR})
target_compile_features(cuda_stand_in PRIVATE cxx_std_20)
target_include_directories(gpu_tests SYSTEM PRIVATE ${WEFT_CUDA_INCLUDE_DIR})
target_sources(gpu_tests PRIVATE cuda.cpp)
add_dependencies(gpu_tests cuda_stand_in)
weft_add_gpu_test(cuda_driver COMMAND gpu_tests [cuda] ENVIRONMENT WEFT_GPU=cuda LD_LIBRARY_PATH=${folder})

get_directory_property(others TESTS)
weft_add_gpu_test(nvrtc COMMAND gpu_tests [nvrtc])
set_tests_properties(nvrtc PROPERTIES DEPENDS "${others}")
