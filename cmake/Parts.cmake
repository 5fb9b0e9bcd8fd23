# The optional parts of weft, each of which exists if its libraries were found. The build and the installed package
# both use this file.

set(weft_io_needs "zlib, libpng and libjpeg")
set(weft_linalg_needs "Eigen 3.4 or later")
set(weft_signal_needs "${weft_linalg_needs}")
set(weft_mpi_needs "MPI and zlib")

if(NOT TARGET weft::io AND TARGET ZLIB::ZLIB AND TARGET PNG::PNG AND TARGET JPEG::JPEG)
  add_library(weft::io INTERFACE IMPORTED)
  target_link_libraries(weft::io INTERFACE weft::weft ZLIB::ZLIB PNG::PNG JPEG::JPEG)
  # Each of these serves one format, and the other formats work without it.
  foreach(weft_library IN ITEMS LIBZIP::LIBZIP ICU::ICU)
    if(TARGET ${weft_library})
      target_link_libraries(weft::io INTERFACE ${weft_library})
    endif()
  endforeach()
endif()

foreach(weft_part IN ITEMS linalg signal)
  if(NOT TARGET weft::${weft_part} AND TARGET weft_eigen)
    add_library(weft::${weft_part} INTERFACE IMPORTED)
    target_link_libraries(weft::${weft_part} INTERFACE weft::weft weft_eigen)
  endif()
endforeach()

# Unlike the other modules, FindMPI defines its target even when it finds nothing.
if(NOT TARGET weft::mpi AND MPI_CXX_FOUND AND TARGET ZLIB::ZLIB)
  add_library(weft::mpi INTERFACE IMPORTED)
  target_link_libraries(weft::mpi INTERFACE weft::weft MPI::MPI_CXX ZLIB::ZLIB)
  if(TARGET ICU::ICU) # for CsvDataset
    target_link_libraries(weft::mpi INTERFACE ICU::ICU)
  endif()
endif()
