# Hana is header-only and stands alone, so any copy will do: Boost's, or one of its own.
if(NOT TARGET weft_hana)
  find_path(WEFT_HANA_INCLUDE_DIR boost/hana/basic_tuple.hpp)
  if(WEFT_HANA_INCLUDE_DIR)
    add_library(weft_hana INTERFACE IMPORTED GLOBAL)
    target_include_directories(weft_hana INTERFACE ${WEFT_HANA_INCLUDE_DIR})
  endif()
endif()
