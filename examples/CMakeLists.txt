add_library(example_support INTERFACE)
target_link_libraries(example_support INTERFACE weft_program ZLIB::ZLIB)
target_compile_definitions(example_support INTERFACE WEFT_EXAMPLE_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

foreach(example IN ITEMS fashion_mlp quickstart)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE example_support)
endforeach()
add_subdirectory(plugin)

add_custom_target(demo COMMAND fashion_mlp USES_TERMINAL)
