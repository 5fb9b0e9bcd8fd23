add_executable(weft_bench weft_bench.cpp)
target_link_libraries(weft_bench PRIVATE weft_program)
target_include_directories(weft_bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
