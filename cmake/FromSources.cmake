# What a package of weft builds inside its user's project: op libraries, and those of weft's libraries that the package
# has no binary of. The CMake package and the Conan package both use this file, once they have defined weft::weft.

include(${CMAKE_CURRENT_LIST_DIR}/OpLibrary.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Compiled.cmake)

# They also exist if another folder of the project has found weft before.
if(NOT TARGET weft::compiled)
  weft_add_compiled_library(${CMAKE_CURRENT_LIST_DIR}/src)
endif()
if(NOT TARGET weft::models)
  weft_add_compiled_parts(${CMAKE_CURRENT_LIST_DIR}/src)
endif()
