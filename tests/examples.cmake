# Each example runs briefly, and its last lines must show that it learned.

function(weft_add_example_test name pattern)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

set(sample ${PROJECT_SOURCE_DIR}/examples/data/fashion-mnist-sample)
set(digits "[0-9][0-9][0-9]\n$")
weft_add_example_test(quickstart "^0 1 1 0" quickstart)
weft_add_example_test(fashion_mlp "tensorboard --logdir.*test accuracy: 0\\.[89]${digits}" fashion_mlp --data ${sample} --logdir logs)
weft_add_example_test(fashion_cnn "test accuracy: 0\\.[789]${digits}" fashion_cnn --data ${sample} --epochs 2)
weft_add_example_test(fashion_lstm "test accuracy: 0\\.[789]${digits}" fashion_lstm --data ${sample} --epochs 6)
weft_add_example_test(char_transformer "unseen text: 0\\.[01][0-9]+\nthe stork went out, and the [a-z]+ came home"
                      char_transformer --steps 400 --temperature 0.1)
weft_add_example_test(char_transformer_with_short_text "error: --text needs at least 490 bytes"
                      char_transformer --text ${PROJECT_SOURCE_DIR}/.clang-format)
weft_add_example_test(tutorial "\n12\n.*sin\\(1\\) is about 0\\.8[2-6]" tutorial)
weft_add_example_test(super_resolution "gain over bicubic: (0\\.[2-9]|[1-9])" super_resolution --steps 600)
weft_add_example_test(pinn "largest error: [0-9.]+e-0[4-9]" pinn)
weft_add_example_test(online_learning "0\\.0[0-9]+ at last\nallocations: 0\n" online_learning --samples 50000)
weft_add_example_test(denoiser "for all: 0\\.0000[0-9]+\ngain: ([89]|1[0-9])\\.[0-9] dB\nallocations: 0\n" denoiser)
weft_add_example_test(photo_records "accuracy: 0\\.[6-9]" photo_records)
weft_add_example_test(example_without_data "error: missing.train-images.* cannot be opened" fashion_mlp --data missing)
weft_add_example_test(example_with_bad_argument "error: --scale: needs a whole number of at least 2" super_resolution --scale 1)

# The code of the manual.
weft_add_test_program(manual_tests ${PROJECT_SOURCE_DIR}/examples/manual)
target_link_libraries(manual_tests PRIVATE test_matrix_ops weft::signal)
