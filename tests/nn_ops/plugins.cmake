# The shared libraries that op_tests loads.
set(plugin_sources ${CMAKE_CURRENT_LIST_DIR}/../plugins)
weft_add_op_library(sample_ops ${plugin_sources}/sample_ops.cpp)
weft_add_op_library(sample_ops_old_abi ${plugin_sources}/sample_ops.cpp)
weft_add_op_library(future_version ${plugin_sources}/future_version.cpp)
weft_add_op_library(no_ops ${plugin_sources}/no_ops.cpp)
target_link_libraries(sample_ops PRIVATE weft_program)
target_compile_definitions(sample_ops_old_abi PRIVATE _GLIBCXX_USE_CXX11_ABI=0)

add_dependencies(op_tests sample_ops sample_ops_old_abi future_version no_ops)
# Exported symbols are the case in which a library could bind to the program's copy of weft by mistake.
target_link_options(op_tests PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--export-dynamic>)
# The folder goes into a header, since a definition would keep the tests from sharing a precompiled one.
file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/$<CONFIG>/plugin_folder.hpp
     CONTENT "#pragma once\n#define WEFT_TEST_PLUGIN_FOLDER \"$<TARGET_FILE_DIR:sample_ops>\"
#define WEFT_TEST_PLUGIN_SUFFIX \"${CMAKE_SHARED_MODULE_SUFFIX}\"\n")
target_include_directories(op_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated/$<CONFIG>)
