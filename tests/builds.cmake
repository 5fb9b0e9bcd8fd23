# Tests of how weft builds.

# .ci/run builds users' programs with bare compiler lines, and the fuzz targets with a preset of their own. This target
# only shows them to clang-tidy.
file(GLOB programs CONFIGURE_DEPENDS acceptance/*.cpp fuzz/*.cpp)
add_library(built_elsewhere OBJECT EXCLUDE_FROM_ALL ${programs})
target_link_libraries(built_elsewhere PRIVATE weft_program weft::io)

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
