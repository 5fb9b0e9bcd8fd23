# weft_add_compiled_library(<folder of the sources>) and weft_add_compiled_parts(<the same>)
# Add weft::compiled, and weft::models and weft::gpu, each of which is built only if something links to it. The build and
# the installed package both use these.

set(weft_default_sets default)
# Several copies need a linker that joins objects, which those of MSVC, macOS and LLVM's MinGW do not.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND CMAKE_OBJCOPY AND
   ((CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang") OR
    (MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")))
  set(weft_default_sets sse2 avx2 avx512)
endif()
set(WEFT_INSTRUCTION_SETS "${weft_default_sets}" CACHE STRING
    "The copies of the kernels in weft::compiled: any of sse2, avx2 and avx512, or native, or default for the compiler's own")

function(weft_set_library_options target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF WINDOWS_EXPORT_ALL_SYMBOLS ON)
  # A program is often built without optimization, to be debugged, and its model should not crawl for that.
  target_compile_options(${target} PRIVATE "$<$<AND:$<CXX_COMPILER_ID:GNU,Clang,AppleClang>,$<CONFIG:,Debug>>:-O2>"
                                           "$<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>")
endfunction()

# Joins objects into one in which only `symbol` is visible. Otherwise the linker would keep any one copy of each inline
# function, the standard library's too, and a CPU might be given one that it cannot run. Type information holds no code,
# and stays shared so that exceptions and kinds of ops match; on Windows they match by name.
function(weft_isolate_objects objects symbol output)
  set_target_properties(${objects} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${objects} PRIVATE -fno-lto "$<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>")
  # The last link would merge the sections of inline functions, unless they lose their group, or on Windows their flag.
  if(MINGW)
    # Where it drops a duplicate, this linker leaves an undefined symbol, which only a second pass resolves.
    set(link ${CMAKE_LINKER} -r --oformat=pe-bigobj-x86-64)
    set(join ${link} -o ${output}.first $<TARGET_OBJECTS:${objects}> COMMAND ${link} -o ${output} ${output}.first)
    set(unshare --set-section-flags=.text*=alloc,load,readonly,code --set-section-flags=.data*=alloc,load,data
                --set-section-flags=.[rpx]data*=alloc,load,readonly,data)
  else()
    set(join ${CMAKE_LINKER} -r -o ${output} $<TARGET_OBJECTS:${objects}>)
    set(unshare --remove-section=.group "--keep-global-symbol=_ZT[IS]*")
  endif()
  add_custom_command(OUTPUT ${output} DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
                     COMMAND ${join}
                     COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=${symbol} ${unshare} ${output}
                     COMMENT "Hiding all of ${objects} but ${symbol}" COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

function(weft_add_compiled_library sources)
  set(default_flags "")
  set(native_flags -march=native)
  set(sse2_flags -msse2)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
  if(MSVC)
    set(sse2_flags "")
    set(avx2_flags /arch:AVX2)
    set(avx512_flags /arch:AVX512)
    unset(native_flags)
  endif()

  add_library(weft_compiled EXCLUDE_FROM_ALL ${sources}/weft.cpp)
  add_library(weft::compiled ALIAS weft_compiled)
  set_target_properties(weft_compiled PROPERTIES EXPORT_NAME compiled OUTPUT_NAME weft DEFINE_SYMBOL "")
  target_link_libraries(weft_compiled PUBLIC weft::weft)
  target_compile_definitions(weft_compiled PUBLIC WEFT_COMPILED)
  weft_set_library_options(weft_compiled)

  list(LENGTH WEFT_INSTRUCTION_SETS count)
  if(count GREATER 1 AND weft_default_sets STREQUAL default)
    message(FATAL_ERROR "weft: with this compiler, WEFT_INSTRUCTION_SETS can name only one set")
  endif()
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
endfunction()
