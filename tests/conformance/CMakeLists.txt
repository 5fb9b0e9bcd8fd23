if(CMAKE_CURRENT_BINARY_DIR MATCHES "/conformance$")
  message(FATAL_ERROR "The program takes the name of this build folder; use add_subdirectory(conformance conformance_files)")
endif()

# Each file registers a family of ops. Two unity groups build side by side, and compile the library only twice.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP structured)
set_source_files_properties(main.cpp op_cases.cpp elementwise.cpp PROPERTIES UNITY_GROUP elementwise)

add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE weft_program nlohmann_json::nlohmann_json)
cmake_path(SET reference NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../reference")
target_compile_definitions(conformance PRIVATE WEFT_DEFAULT_REFERENCE_DIR="${reference}")
target_compile_options(conformance PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU,Clang>,$<CONFIG:Release>>:-O1>)
set_target_properties(conformance PROPERTIES
  UNITY_BUILD ON
  UNITY_BUILD_MODE GROUP
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
add_test(NAME conformance COMMAND conformance)
