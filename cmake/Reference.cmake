# The target `reference` writes the API reference into reference/html, and fails if a public function has no comment.

if(CMAKE_SCRIPT_MODE_FILE)
  # Doxygen cannot be told to ask for comments on functions alone, so its LOG is sifted here.
  file(READ ${LOG} complaints)
  set(no_function "\\(variable\\)|\\(typedef\\)|Member [A-Z][A-Za-z]*\\([^\n]*\\) -> ") # the last is a deduction guide
  string(REGEX REPLACE "[^\n]*(${no_function})[^\n]* is not documented\\.\n" "" complaints "${complaints}")
  if(complaints MATCHES "[^\n]")
    message(NOTICE "${complaints}")
    message(FATAL_ERROR "Doxygen found the mistakes above")
  endif()
  return()
endif()

find_package(Doxygen 1.9 REQUIRED)
find_program(WEFT_SED sed REQUIRED)

block()
  cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
  set(folder ${PROJECT_BINARY_DIR}/reference)

  # Doxygen 1.9 misreads `namespace a::inline b`. This filter dissolves the namespace of the instruction set, blanks
  # weft::detail and inherited constructors, and keeps the line numbers.
  file(WRITE ${folder}/filter.sed [[
/^namespace (weft::)?detail.*\{$/,/^\}  \/\/ namespace (weft::)?detail/ s/.*//
s/::inline WEFT_ISA//
s/^inline namespace WEFT_ISA \{$//
s/^\}  \/\/ namespace WEFT_ISA$//
s/^ *detail::KeywordsOnly .*//
s/^ *using Error::Error;$//
]])
  set(DOXYGEN_INPUT_FILTER "'${WEFT_SED}' -E -f '${folder}/filter.sed'")

  set(DOXYGEN_PROJECT_NAME weft)
  set(DOXYGEN_OUTPUT_DIRECTORY ${folder})
  set(DOXYGEN_WARN_LOGFILE ${folder}/complaints.txt)
  set(DOXYGEN_STRIP_FROM_PATH ${root}/include)
  set(DOXYGEN_STRIP_FROM_INC_PATH ${root}/include)
  set(DOXYGEN_FILE_PATTERNS *.hpp *.dox)
  set(DOXYGEN_MACRO_EXPANSION YES)
  set(DOXYGEN_INCLUDE_PATH ${root}/include)
  set(DOXYGEN_JAVADOC_AUTOBRIEF YES)
  set(DOXYGEN_ALWAYS_DETAILED_SEC YES)
  set(DOXYGEN_HIDE_FRIEND_COMPOUNDS YES)
  set(DOXYGEN_VERBATIM_HEADERS NO)
  set(DOXYGEN_HAVE_DOT NO)
  set(DOXYGEN_QUIET YES)
  doxygen_add_docs(reference ${root}/include ${root}/docs/reference.dox COMMENT "Writing ${folder}/html/index.html")
  add_custom_command(TARGET reference POST_BUILD VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DLOG=${DOXYGEN_WARN_LOGFILE} -P ${CMAKE_CURRENT_LIST_FILE})
endblock()
