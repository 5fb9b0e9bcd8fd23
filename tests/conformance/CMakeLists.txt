if(CMAKE_CURRENT_BINARY_DIR MATCHES "/conformance$")
  message(FATAL_ERROR "The program takes the name of this build folder; use add_subdirectory(conformance conformance_files)")
endif()

# Two unity groups build side by side, and compile the library only twice.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB models_and_files CONFIGURE_DEPENDS training.cpp rnn.cpp files_*.cpp)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ops)
set_source_files_properties(${models_and_files} PROPERTIES UNITY_GROUP models_and_files)

add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE weft_program weft::io nlohmann_json::nlohmann_json)
cmake_path(SET reference NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../reference")
target_compile_definitions(conformance PRIVATE WEFT_DEFAULT_REFERENCE_DIR="${reference}")
target_compile_options(conformance PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU,Clang>,$<CONFIG:Release>>:-O1>)
set_target_properties(conformance PROPERTIES
  UNITY_BUILD ON
  UNITY_BUILD_MODE GROUP
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
add_test(NAME conformance COMMAND conformance)
