# Each file in wrong/ must fail to compile, with a short message.
set(includes "$<TARGET_PROPERTY:weft_program,INTERFACE_INCLUDE_DIRECTORIES>")
if(NOT WEFT_HEADER_ONLY_PROGRAMS)
  set(mode "-DWEFT_COMPILED;")
endif()
separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
file(GLOB mistakes CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/wrong/*.cpp)
foreach(source IN LISTS mistakes)
  cmake_path(GET source STEM name)
  add_test(NAME wrong_${name}
           COMMAND ${CMAKE_COMMAND} -DSOURCE=${source}
                   "-DCOMMAND=${CMAKE_CXX_COMPILER};-std=c++20;-fsyntax-only;${flags};${mode}-I$<JOIN:${includes},;-I>"
                   -P ${CMAKE_CURRENT_LIST_DIR}/wrong/expect_error.cmake)
endforeach()
