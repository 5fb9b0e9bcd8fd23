# A user's project that run.sh runs on older CPUs, under qemu. It takes weft from the folder WEFT_FOLDER, the git URL
# WEFT_URL, or else an installed package.
cmake_minimum_required(VERSION 3.25)
project(cpus LANGUAGES CXX)

if(WEFT_FOLDER)
  add_subdirectory(${WEFT_FOLDER} weft)
elseif(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED)
endif()

add_executable(one_binary one_binary.cpp)
target_link_libraries(one_binary PRIVATE weft::compiled)
target_compile_options(one_binary PRIVATE $<$<CXX_COMPILER_ID:Clang>:-g>) # which must name no missing body

# Header-only files for two CPUs in one program, and again with the wider one in a shared library. The file for the
# oldest CPU comes first, so the linker keeps its copy of what both have.
add_library(narrow_unit OBJECT EXCLUDE_FROM_ALL narrow.cpp)
add_library(wide_unit OBJECT EXCLUDE_FROM_ALL wide.cpp)
target_link_libraries(narrow_unit PRIVATE weft::weft)
target_link_libraries(wide_unit PRIVATE weft::weft)
target_compile_options(wide_unit PRIVATE -mavx2 -mfma)
set_target_properties(wide_unit PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(wide_library SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:wide_unit>)
add_executable(mixed_flags EXCLUDE_FROM_ALL $<TARGET_OBJECTS:narrow_unit> $<TARGET_OBJECTS:wide_unit>)
add_executable(mixed_flags_shared EXCLUDE_FROM_ALL $<TARGET_OBJECTS:narrow_unit>)
target_link_libraries(mixed_flags_shared PRIVATE wide_library)

# This must not link.
add_executable(mixed_modes EXCLUDE_FROM_ALL one_binary.cpp $<TARGET_OBJECTS:wide_unit>)
target_link_libraries(mixed_modes PRIVATE weft::compiled)
