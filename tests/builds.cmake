# Tests of how weft builds.

# Other presets build the acceptance programs and the fuzz targets. Here they are only shown to clang-tidy.
if(NOT WEFT_BUILD_ACCEPTANCE)
  add_subdirectory(acceptance EXCLUDE_FROM_ALL)
endif()
file(GLOB programs CONFIGURE_DEPENDS fuzz/*.cpp cpus/one_binary.cpp)
add_library(built_elsewhere OBJECT EXCLUDE_FROM_ALL ${programs})
target_link_libraries(built_elsewhere PRIVATE weft_program weft_model_program weft::io)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  return()
endif()

include(mistakes.cmake)
