# A user's project. It takes weft from the folder WEFT_FOLDER, the git URL WEFT_URL, or else an installed package, and
# uses the optional PARTS.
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
  find_package(weft 0.1 REQUIRED COMPONENTS ${PARTS})
endif()

add_executable(train train.cpp)
target_link_libraries(train PRIVATE weft::native)
foreach(part IN LISTS PARTS)
  string(TOUPPER WITH_${part} definition)
  target_compile_definitions(train PRIVATE ${definition})
  target_link_libraries(train PRIVATE weft::${part})
endforeach()

if(NOT COMMAND weft_add_op_library)
  message(FATAL_ERROR "weft_add_op_library is missing")
endif()
