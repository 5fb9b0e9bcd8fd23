# weft_add_joined_programs(<library> <name>... [PREFIX <prefix>] [SHARED])
# Makes an executable <prefix><name> of each <name>.cpp from one translation unit, which compiles weft once and not once
# for each. With SHARED, that unit is a shared library that hides its symbols.
function(weft_add_joined_programs library)
  cmake_parse_arguments(PARSE_ARGV 1 arg SHARED PREFIX "")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/joined)
  set(unit ${library}_joined)
  set(exported "[[gnu::visibility(\"default\")]]")
  if(WIN32)
    set(exported "__declspec(dllexport)")
  endif()
  set(includes)
  set(bodies [[
static int call_main(auto& main, int argc, char** argv) {
  if constexpr (requires { main(); }) {
    return main();
  } else {
    return main(argc, argv);
  }
}
]])
  foreach(name IN LISTS arg_UNPARSED_ARGUMENTS)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(STRINGS ${source} lines REGEX "^#include")
    list(JOIN lines "\n" lines)
    string(APPEND includes "${lines}\n")
    set(entry "int main_of_${name}(int argc, char** argv)")
    string(APPEND bodies "namespace ${name} {\n#include \"${source}\"\n}\n"
                         "${exported} ${entry} { return call_main(${name}::main, argc, argv); }\n")
    file(GENERATE OUTPUT ${folder}/${name}.cpp CONTENT
         "${entry};\nint main(int argc, char** argv) { return main_of_${name}(argc, argv); }\n")
    add_executable(${arg_PREFIX}${name} ${folder}/${name}.cpp)
    target_link_libraries(${arg_PREFIX}${name} PRIVATE ${unit})
  endforeach()
  file(GENERATE OUTPUT ${folder}/all.cpp CONTENT "${includes}${bodies}")
  if(arg_SHARED)
    add_library(${unit} SHARED ${folder}/all.cpp)
    set_target_properties(${unit} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  else()
    add_library(${unit} OBJECT ${folder}/all.cpp)
  endif()
  target_include_directories(${unit} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${unit} PUBLIC ${library})
endfunction()
