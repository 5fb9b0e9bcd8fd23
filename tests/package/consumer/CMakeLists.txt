# A user's project. It takes weft from the folder WEFT_FOLDER, the git URL WEFT_URL, or else an installed package, and
# uses the optional PARTS. With COMPILED it links weft's libraries, and otherwise it is header-only.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
include(CTest) # switches BUILD_TESTING on, which weft must not take for itself

if(WEFT_FOLDER)
  add_subdirectory(${WEFT_FOLDER} weft)
elseif(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  add_subdirectory(finds_weft_too)
  find_package(weft ${WANTED_VERSION} REQUIRED COMPONENTS ${PARTS})
endif()

foreach(library IN ITEMS compiled models gpu)
  get_target_property(is_binary weft::${library} IMPORTED)
  if(is_binary)
    message(STATUS "weft::${library} is a binary")
  else()
    message(STATUS "weft::${library} is built here")
  endif()
endforeach()

add_library(parts INTERFACE)
foreach(part IN LISTS PARTS)
  string(TOUPPER WITH_${part} definition)
  target_compile_definitions(parts INTERFACE ${definition})
  target_link_libraries(parts INTERFACE weft::${part})
endforeach()

add_executable(probe probe.cpp)
target_link_libraries(probe PRIVATE weft::native parts)

weft_add_op_library(ops ops.cpp)
set_target_properties(ops PROPERTIES EXCLUDE_FROM_ALL ON)

add_executable(train EXCLUDE_FROM_ALL train.cpp)
target_link_libraries(train PRIVATE weft::weft parts)
if(COMPILED)
  target_link_libraries(train PRIVATE weft::models weft::gpu)
  target_compile_definitions(train PRIVATE "OP_LIBRARY=\"$<TARGET_FILE:ops>\"")
  add_dependencies(train ops)
endif()
