weft_add_op_library(gradient_ops gradient_ops.cpp)
target_link_libraries(gradient_ops PRIVATE weft_program)

add_executable(plugin_training plugin_training.cpp)
target_link_libraries(plugin_training PRIVATE weft_program weft_unoptimized)
target_compile_definitions(plugin_training PRIVATE GRADIENT_OPS="$<TARGET_FILE:gradient_ops>")
add_dependencies(plugin_training gradient_ops)

set_target_properties(gradient_ops plugin_training PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
add_test(NAME plugin_training COMMAND plugin_training)
