# A static libzip needs the libraries of the features that it was built with, which only its own package knows.
if(NOT TARGET LIBZIP::LIBZIP)
    find_package(libzip CONFIG REQUIRED)
    add_library(LIBZIP::LIBZIP INTERFACE IMPORTED)
    target_link_libraries(LIBZIP::LIBZIP INTERFACE libzip::zip)
endif()
_find_package(${ARGS})
