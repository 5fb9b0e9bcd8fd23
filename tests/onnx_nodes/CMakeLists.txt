# ONNX's own operator tests, which are not part of weft; see docs/building.md.

add_executable(onnx_nodes main.cpp)
target_link_libraries(onnx_nodes PRIVATE weft_program weft_model_program weft_gpu_program weft_unoptimized)
set_target_properties(onnx_nodes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME onnx_nodes COMMAND onnx_nodes)
set_tests_properties(onnx_nodes PROPERTIES SKIP_RETURN_CODE 77)
