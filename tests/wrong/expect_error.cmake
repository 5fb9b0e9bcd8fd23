# Compiles SOURCE with COMMAND, and checks that it fails in at most 30 lines, with a first error that contains the
# words of the file's first line.
file(STRINGS ${SOURCE} words LIMIT_COUNT 1)
string(REGEX REPLACE "^// " "" words "${words}")
execute_process(COMMAND ${COMMAND} ${SOURCE} RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)

string(REGEX MATCH "error[^\n]*" first_error "${output}")
string(FIND "${first_error}" "${words}" position)
string(REGEX MATCHALL "\n" lines "${output}")
list(LENGTH lines line_count)
if(NOT failed OR position EQUAL -1 OR line_count GREATER 30)
  message(FATAL_ERROR "expected a short error that says '${words}', but got:\n${output}")
endif()
