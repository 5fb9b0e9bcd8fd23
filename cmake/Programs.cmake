# How the project's own programs are built: tests, examples and benchmarks.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set_property(GLOBAL PROPERTY TARGET_MESSAGES OFF) # so that the demo's last line is its accuracy

find_program(WEFT_CCACHE ccache)
if(WEFT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The sloppiness is what ccache needs to cache files that use a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${WEFT_CCACHE})
endif()

add_library(weft_program INTERFACE)
target_link_libraries(weft_program INTERFACE $<IF:$<BOOL:${WEFT_NATIVE}>,weft::native,weft::weft>)
if(NOT WEFT_HEADER_ONLY_PROGRAMS)
  target_link_libraries(weft_program INTERFACE weft::compiled)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(weft_program INTERFACE -Wall -Wextra -Wpedantic $<$<BOOL:${WEFT_WARNINGS_AS_ERRORS}>:-Werror>)
endif()

# For a program that includes <weft/model.hpp>, and for one that includes <weft/gpu.hpp>.
add_library(weft_model_program INTERFACE)
add_library(weft_gpu_program INTERFACE)
if(NOT WEFT_HEADER_ONLY_PROGRAMS)
  target_link_libraries(weft_model_program INTERFACE weft::models)
  target_link_libraries(weft_gpu_program INTERFACE weft::gpu)
endif()

# For a program that takes far longer to compile than to run.
add_library(weft_unoptimized INTERFACE)
set(least_optimization -O0)
if(MINGW)
  set(least_optimization -Og) # Its assembler holds only 10 MB of the names of inline functions.
endif()
target_compile_options(weft_unoptimized INTERFACE $<$<AND:$<CXX_COMPILER_ID:GNU,Clang>,$<CONFIG:Release>>:${least_optimization}>)

# The flags and the progress bar of the examples and benchmarks.
if(WEFT_BUILD_EXAMPLES OR WEFT_BUILD_BENCHMARKS)
  add_library(weft_command_line STATIC EXCLUDE_FROM_ALL examples/support/arguments.cpp examples/support/progress.cpp)
  target_include_directories(weft_command_line PRIVATE examples)
  target_link_libraries(weft_command_line PRIVATE weft_program weft_unoptimized weft_cli11 weft_indicators)
endif()
