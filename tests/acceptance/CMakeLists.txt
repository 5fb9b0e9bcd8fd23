# Programs such as a user would write, which need no test framework. The presets for other compilers, CPUs and
# sanitizers build only these.

set(WEFT_ACCEPTANCE_PROGRAMS "" CACHE STRING "The programs of tests/acceptance to build; by default all")
set(WEFT_ACCEPTANCE_CPU "" CACHE STRING "An x86-64 level to build them for; they are run only if this CPU has it")
set(WEFT_ACCEPTANCE_EXPECTS "" CACHE STRING "The instruction set that weft::build_info() must name")
option(WEFT_ACCEPTANCE_SINGLE_HEADER "Build them from single_include/" OFF)
option(WEFT_ACCEPTANCE_MISTAKES "Also check the compiler's messages for tests/wrong" OFF)

set(programs ${WEFT_ACCEPTANCE_PROGRAMS})
if(NOT programs)
  file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(TRANSFORM programs REPLACE "\\.cpp$" "")
endif()

add_library(acceptance INTERFACE)
target_link_libraries(acceptance INTERFACE weft_program weft::linalg weft::signal $<TARGET_NAME_IF_EXISTS:weft::io>)
include(${PROJECT_SOURCE_DIR}/cmake/JoinedPrograms.cmake)
weft_add_joined_programs(acceptance ${programs} PREFIX acceptance_ SHARED)
if(WEFT_ACCEPTANCE_SINGLE_HEADER)
  target_include_directories(acceptance_joined BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/single_include)
endif()
if(NOT WEFT_BUILD_ACCEPTANCE)
  return() # the targets only show the programs to clang-tidy
endif()

if(WEFT_ACCEPTANCE_EXPECTS)
  target_compile_definitions(acceptance INTERFACE WEFT_EXPECTED_INSTRUCTION_SET="${WEFT_ACCEPTANCE_EXPECTS}")
endif()
foreach(program IN LISTS programs)
  add_test(NAME ${program} COMMAND acceptance_${program})
endforeach()

if(WEFT_ACCEPTANCE_CPU)
  target_compile_options(acceptance INTERFACE -march=${WEFT_ACCEPTANCE_CPU})
  try_run(lacks_cpu compiled SOURCE_FROM_CONTENT cpu.cpp
          "int main() { return !__builtin_cpu_supports(\"${WEFT_ACCEPTANCE_CPU}\"); }" NO_CACHE)
  if(NOT compiled)
    message(FATAL_ERROR "weft: the compiler cannot test for the CPU '${WEFT_ACCEPTANCE_CPU}'")
  elseif(lacks_cpu)
    message(STATUS "weft: this CPU is not ${WEFT_ACCEPTANCE_CPU}, so the programs are compiled but not run")
    set_tests_properties(${programs} PROPERTIES DISABLED ON)
  endif()
endif()

if(WEFT_ACCEPTANCE_MISTAKES)
  include(../mistakes.cmake)
endif()
