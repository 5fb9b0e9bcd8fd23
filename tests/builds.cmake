# Tests of how weft builds, and of the examples.

add_test(NAME quickstart COMMAND quickstart)
set_tests_properties(quickstart PROPERTIES PASS_REGULAR_EXPRESSION "^0 1 1 0")
add_test(NAME fashion_mlp COMMAND fashion_mlp --data ${PROJECT_SOURCE_DIR}/examples/data/fashion-mnist-sample)
set_tests_properties(fashion_mlp PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy: 0\\.[89][0-9][0-9][0-9]\n$")
add_test(NAME fashion_mlp_without_data COMMAND fashion_mlp --data missing)
set_tests_properties(fashion_mlp_without_data PROPERTIES PASS_REGULAR_EXPRESSION "error: missing.train-images.* cannot be opened")

# .ci/run builds these users' programs with bare compiler lines. This target only shows them to clang-tidy.
file(GLOB programs CONFIGURE_DEPENDS acceptance/*.cpp)
add_library(acceptance OBJECT EXCLUDE_FROM_ALL ${programs})
target_link_libraries(acceptance PRIVATE weft_program)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  return()
endif()

set(includes "$<TARGET_PROPERTY:weft_program,INTERFACE_INCLUDE_DIRECTORIES>")
file(GLOB mistakes CONFIGURE_DEPENDS wrong/*.cpp)
foreach(source IN LISTS mistakes)
  cmake_path(GET source STEM name)
  add_test(NAME wrong_${name}
           COMMAND ${CMAKE_COMMAND} -DSOURCE=${source}
                   "-DCOMMAND=${CMAKE_CXX_COMPILER};-std=c++20;-fsyntax-only;-I$<JOIN:${includes},;-I>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/wrong/expect_error.cmake)
endforeach()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Without optimization nothing is inlined, so every symbol that could clash is there.
  add_executable(mixed_flags mixed_flags/main.cpp mixed_flags/model.cpp)
  target_link_libraries(mixed_flags PRIVATE weft::weft)
  target_compile_options(mixed_flags PRIVATE -O0)
  set_source_files_properties(mixed_flags/main.cpp PROPERTIES COMPILE_OPTIONS "-march=x86-64;-DMODEL=narrow_model")
  set_source_files_properties(mixed_flags/model.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-DMODEL=wide_model")
  add_test(NAME mixed_flags COMMAND mixed_flags)
  set_tests_properties(mixed_flags PROPERTIES SKIP_RETURN_CODE 77)
endif()
