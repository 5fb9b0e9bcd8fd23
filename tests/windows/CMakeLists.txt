# What only Windows has. These include <windows.h> first, and so have no precompiled header.
add_executable(windows_tests declarations.cpp files.cpp instruction_set.cpp)
target_link_libraries(windows_tests PRIVATE test_support weft::linalg weft::signal)
set_target_properties(windows_tests PROPERTIES UNITY_BUILD ON)
add_test(NAME windows_tests COMMAND windows_tests)

# Each copy of the kernels gives right results, and errors that the program can catch.
add_executable(one_binary ../cpus/one_binary.cpp)
target_link_libraries(one_binary PRIVATE weft_program weft_unoptimized)
set(sse2_or_narrower "sse2")
set(avx2_or_narrower "${sse2_or_narrower}|fma3.avx2")
set(avx512_or_narrower "${avx2_or_narrower}|avx512bw")
foreach(set IN LISTS WEFT_INSTRUCTION_SETS)
  if(DEFINED ${set}_or_narrower)
    add_test(NAME windows_${set} COMMAND one_binary)
    set_tests_properties(windows_${set} PROPERTIES ENVIRONMENT WEFT_INSTRUCTION_SET=${set}
                                                   PASS_REGULAR_EXPRESSION "^(${${set}_or_narrower})\n?$")
  endif()
endforeach()
