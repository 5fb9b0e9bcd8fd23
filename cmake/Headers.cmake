# Finds the header libraries that weft stands on. The build and the installed package both use this file.

# Defines those of the given targets that it can find: xsimd, xtensor and weft_hana.
function(weft_find_headers)
  # Before xtensor, whose package takes any xsimd that it sees.
  if(xsimd IN_LIST ARGN)
    # xsimd accepts only its own major version, and a search that fails forgets the user's xsimd_DIR.
    set(hint ${xsimd_DIR})
    foreach(version IN ITEMS 14 13.2)
      if(NOT TARGET xsimd)
        find_package(xsimd ${version} CONFIG QUIET HINTS ${hint})
      endif()
    endforeach()
  endif()
  if(xtensor IN_LIST ARGN AND NOT TARGET xtensor)
    find_package(xtensor 0.27 CONFIG QUIET)
  endif()
  # Hana stands alone, so any copy will do: Boost's, or one of its own.
  if(weft_hana IN_LIST ARGN AND NOT TARGET weft_hana)
    find_path(WEFT_HANA_INCLUDE_DIR boost/hana/basic_tuple.hpp)
    if(WEFT_HANA_INCLUDE_DIR)
      add_library(weft_hana INTERFACE IMPORTED GLOBAL)
      target_include_directories(weft_hana INTERFACE ${WEFT_HANA_INCLUDE_DIR})
    endif()
  endif()
endfunction()
