# weft's files against the real TensorFlow, TensorBoard and PyTorch; see docs/building.md for their environments.

add_custom_target(interop)
foreach(program IN ITEMS checkpoints graphs onnx_exports)
  add_executable(interop_${program} EXCLUDE_FROM_ALL ${program}.cpp)
  target_link_libraries(interop_${program} PRIVATE weft_program weft_model_program weft::io weft_unoptimized)
  add_dependencies(interop interop_${program})
endforeach()

function(weft_add_interop_test script program peer)
  set(python $ENV{WEFT_${peer}_PYTHON})
  if(NOT python)
    set(python python3)
  endif()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${script})
  add_test(NAME interop_${script} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py
                                          $<TARGET_FILE:interop_${program}> ${CMAKE_CURRENT_BINARY_DIR}/${script})
  set_tests_properties(interop_${script} PROPERTIES LABELS interop)
endfunction()

weft_add_interop_test(checkpoints checkpoints TENSORFLOW)
weft_add_interop_test(records checkpoints TENSORFLOW)
weft_add_interop_test(graphs graphs TENSORFLOW)
weft_add_interop_test(events graphs TENSORFLOW)
weft_add_interop_test(torch_weights checkpoints TORCH)
weft_add_interop_test(torch_layers checkpoints TORCH)
weft_add_interop_test(onnx_exports onnx_exports ONNX)
