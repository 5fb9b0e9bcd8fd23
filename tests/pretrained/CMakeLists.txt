# Published models, which only the preset `pretrained` downloads; see docs/building.md for its environment.

set(python $ENV{WEFT_PRETRAINED_PYTHON})
if(NOT python)
  set(python python3)
endif()
set(folder ${PROJECT_BINARY_DIR}/pretrained)

add_executable(load_model EXCLUDE_FROM_ALL load_model.cpp)
target_link_libraries(load_model PRIVATE weft_program weft_model_program weft::io)
add_custom_target(pretrained COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/prepare.py ${folder} USES_TERMINAL
                  DEPENDS model_tests fine_tune load_model)

add_test(NAME pretrained_answers COMMAND model_tests [pretrained])
add_test(NAME pretrained_loading COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/loading.py $<TARGET_FILE:load_model> ${folder})
add_test(NAME pretrained_fine_tune COMMAND fine_tune ${folder}/resnet18.onnx --export ${folder}/tuned.onnx
                                           --data ${PROJECT_SOURCE_DIR}/examples/data/fashion-mnist-sample)
set_tests_properties(pretrained_fine_tune PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy: 0\\.[89].*wrote")
set_tests_properties(pretrained_answers pretrained_loading pretrained_fine_tune
                     PROPERTIES LABELS pretrained RUN_SERIAL ON ENVIRONMENT WEFT_PRETRAINED=${folder})
