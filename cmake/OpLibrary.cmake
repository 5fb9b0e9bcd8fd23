# weft_add_op_library(<name> <source>...) builds <name>.so, or on Windows <name>.dll, for weft::load_op_library.
function(weft_add_op_library name)
  if(NOT ARGN)
    message(FATAL_ERROR "weft_add_op_library(${name}) needs at least one source file")
  endif()
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE weft::weft)
  # Hidden symbols keep the library's copy of weft's inline code apart from the program's, whose flags may differ.
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN ON)
endfunction()
