# weft_add_compiled_library(<folder of the sources>) and weft_add_compiled_parts(<the same>)
# Add weft::compiled, and weft::models and weft::gpu, each of which is built only if something links to it. The build and
# the installed package both use these.

set(weft_default_sets default)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_OBJCOPY AND
   CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  set(weft_default_sets sse2 avx2 avx512)
endif()
set(WEFT_INSTRUCTION_SETS "${weft_default_sets}" CACHE STRING
    "The copies of the kernels in weft::compiled: any of sse2, avx2 and avx512, or native, or default for the compiler's own")

function(weft_set_library_options target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  # A program is often built without optimization, to be debugged, and its model should not crawl for that.
  target_compile_options(${target} PRIVATE "$<$<AND:$<CXX_COMPILER_ID:GNU,Clang,AppleClang>,$<CONFIG:,Debug>>:-O2>"
                                           "$<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>")
endfunction()

# Joins objects into one in which only `symbol` is visible. Otherwise the linker would keep any one copy of each inline
# function, the standard library's too, and a CPU might be given one that it cannot run. Type information holds no code,
# and stays shared so that exceptions and kinds of ops match.
function(weft_isolate_objects objects symbol output)
  set_target_properties(${objects} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${objects} PRIVATE -fno-lto "$<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>")
  add_custom_command(OUTPUT ${output} DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
                     COMMAND ${CMAKE_LINKER} -r -o ${output} $<TARGET_OBJECTS:${objects}>
                     COMMAND ${CMAKE_OBJCOPY} --wildcard --remove-section=.group --keep-global-symbol=${symbol}
                             "--keep-global-symbol=_ZT[IS]*" ${output}
                     COMMENT "Hiding all of ${objects} but ${symbol}" COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

function(weft_add_compiled_library sources)
  set(default_flags "")
  set(native_flags -march=native)
  set(sse2_flags -msse2)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)

  add_library(weft_compiled EXCLUDE_FROM_ALL ${sources}/weft.cpp)
  add_library(weft::compiled ALIAS weft_compiled)
  set_target_properties(weft_compiled PROPERTIES EXPORT_NAME compiled OUTPUT_NAME weft DEFINE_SYMBOL "")
  target_link_libraries(weft_compiled PUBLIC weft::weft)
  target_compile_definitions(weft_compiled PUBLIC WEFT_COMPILED)
  weft_set_library_options(weft_compiled)

  list(LENGTH WEFT_INSTRUCTION_SETS count)
  foreach(set IN LISTS WEFT_INSTRUCTION_SETS)
    if(NOT DEFINED ${set}_flags)
      message(FATAL_ERROR "weft: '${set}' in WEFT_INSTRUCTION_SETS is not sse2, avx2, avx512, native or default")
    endif()
    string(TOUPPER ${set} upper)
    target_compile_definitions(weft_compiled PRIVATE WEFT_HAS_${upper})

    set(copy weft_kernels_${set})
    add_library(${copy} OBJECT EXCLUDE_FROM_ALL ${sources}/kernels.cpp ${sources}/formulas.cpp)
    target_link_libraries(${copy} PRIVATE weft::weft)
    target_compile_definitions(${copy} PRIVATE WEFT_COMPILED WEFT_KERNEL_TABLE=${copy})
    target_compile_options(${copy} PRIVATE ${${set}_flags})
    weft_set_library_options(${copy})
    if(count EQUAL 1)
      target_compile_options(weft_compiled PRIVATE ${${set}_flags})
      target_sources(weft_compiled PRIVATE $<TARGET_OBJECTS:${copy}>)
    else()
      set(object ${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_CFG_INTDIR}/${copy}.o)
      weft_isolate_objects(${copy} ${copy} ${object})
      target_sources(weft_compiled PRIVATE ${object})
    endif()
  endforeach()
endfunction()

function(weft_add_compiled_parts sources)
  foreach(part IN ITEMS models gpu)
    string(TOUPPER ${part} upper)
    add_library(weft_${part} EXCLUDE_FROM_ALL ${sources}/${part}.cpp)
    add_library(weft::${part} ALIAS weft_${part})
    set_target_properties(weft_${part} PROPERTIES DEFINE_SYMBOL "")
    target_link_libraries(weft_${part} PUBLIC weft::compiled)
    target_compile_definitions(weft_${part} PUBLIC WEFT_COMPILED_${upper})
    weft_set_library_options(weft_${part})
  endforeach()
  target_link_libraries(weft_gpu PUBLIC ${CMAKE_DL_LIBS})
endfunction()
