# A libFuzzer program for each family of parsers. Its test is a short run with a fixed seed; by hand, it runs until stopped.

set(WEFT_FUZZ_OPTIMIZATION -O1 CACHE STRING "-O0 builds sooner, and -O1 fuzzes faster")
add_library(fuzzing INTERFACE)
target_link_libraries(fuzzing INTERFACE weft_program weft::io)
target_compile_options(fuzzing INTERFACE ${WEFT_FUZZ_OPTIMIZATION} -march=native -gline-tables-only
                                         -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzzing INTERFACE -fsanitize=fuzzer,address,undefined)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzzing)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  if(first)
    target_precompile_headers(fuzz_${name} REUSE_FROM ${first})
  else()
    set(first fuzz_${name})
    target_precompile_headers(${first} PRIVATE <weft/core/array.hpp> <filesystem> <functional> <map>)
  endif()
  # New inputs go into the first folder, so that the seeds stay as they are.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/corpus/${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=2000 -timeout=20 ${PROJECT_BINARY_DIR}/corpus/${name}
                                     ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
endforeach()
