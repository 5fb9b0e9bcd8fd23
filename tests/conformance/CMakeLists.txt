if(CMAKE_CURRENT_BINARY_DIR MATCHES "/conformance$")
  message(FATAL_ERROR "The program takes the name of this build folder; use add_subdirectory(conformance conformance_files)")
endif()

# Two units, which compile the library only twice. The ops' kernels are checked optimized.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB models_and_files CONFIGURE_DEPENDS training.cpp rnn.cpp files_*.cpp linalg.cpp spectra.cpp)
list(REMOVE_ITEM sources ${models_and_files})
add_library(conformance_models OBJECT ${models_and_files})
target_link_libraries(conformance_models PUBLIC weft_program weft_model_program weft_gpu_program weft::io weft::signal test_matrix_ops PRIVATE weft_unoptimized)

add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE conformance_models)
cmake_path(SET reference NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../reference")
target_compile_definitions(conformance PRIVATE WEFT_DEFAULT_REFERENCE_DIR="${reference}")
target_compile_options(conformance PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU,Clang>,$<CONFIG:Release>>:-O1>)
set_target_properties(conformance conformance_models PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_target_properties(conformance PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
add_test(NAME conformance COMMAND conformance)
