add_library(example_support INTERFACE)
target_link_libraries(example_support INTERFACE weft_program ZLIB::ZLIB $<TARGET_NAME_IF_EXISTS:weft::io>)
target_include_directories(example_support INTERFACE .)
target_compile_definitions(example_support INTERFACE WEFT_EXAMPLE_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

add_library(example_allocations OBJECT support/allocations.cpp)
target_link_libraries(example_allocations PRIVATE example_support)
target_precompile_headers(example_allocations PRIVATE <weft/weft.hpp>)

set(examples fashion_lstm fashion_cnn fashion_mlp pinn online_learning quickstart)
if(TARGET weft::io)
  list(PREPEND examples photo_records super_resolution)
endif()
foreach(example IN LISTS examples)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE example_support)
  if(WEFT_BUILD_TESTS) # for the demo's one program, a precompiled header would only cost time
    target_precompile_headers(${example} REUSE_FROM example_allocations)
  endif()
endforeach()
target_link_libraries(online_learning PRIVATE example_allocations)
add_subdirectory(plugin)

add_custom_target(demo COMMAND fashion_mlp --logdir ${PROJECT_BINARY_DIR}/logs/demo USES_TERMINAL)
