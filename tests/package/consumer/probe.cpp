// Reaches each dependency through weft's targets, and prints what it found. That is all that differs between the
// routes, and it compiles in a second, where train.cpp takes a minute.
#include <boost/hana/basic_tuple.hpp>
#include <weft/core/version.hpp>
#include <xsimd/config/xsimd_config.hpp>
#include <xtensor/core/xtensor_config.hpp>
#include <xtl/xtl_config.hpp>

#include <cstdio>

#ifdef WITH_IO
#include <jpeglib.h>
#include <png.h>
#include <unicode/ucnv.h>
#include <zip.h>
#include <zlib.h>
#include <nlohmann/json_fwd.hpp>
#endif
#ifdef WITH_MPI
#include <mpi.h>
#include <zlib.h>
#endif

static_assert(__cplusplus >= 202002L);

int main() {
  std::printf("%d.%d.%d xsimd-%d", WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH, XSIMD_VERSION_MAJOR);
#ifdef XTENSOR_USE_XSIMD
  std::printf(" XTENSOR_USE_XSIMD");
#endif
#ifdef WITH_IO
  jpeg_error_mgr errors;
  if (jpeg_std_error(&errors) == &errors && png_access_version_number() == PNG_LIBPNG_VER &&
      ucnv_countAvailable() > 0 && zip_libzip_version()[0] == '1' && zlibVersion()[0] == ZLIB_VERSION[0]) {
    std::printf(" io");
  }
#endif
#if defined(WITH_LINALG) && __has_include(<Eigen/LU>)
  std::printf(" linalg");
#endif
#if defined(WITH_SIGNAL) && __has_include(<unsupported/Eigen/FFT>)
  std::printf(" signal");
#endif
#ifdef WITH_MPI
  int major = 0, minor = 0;
  if (MPI_Get_version(&major, &minor) == MPI_SUCCESS && zlibVersion()[0] == ZLIB_VERSION[0]) std::printf(" mpi");
#endif
  std::printf("\n");
}
