// Files: records, tables and images. Link with zlib, libjpeg and libpng. The headers in io/ also work one by one.
// CSV also needs ICU, and .npz libzip. Each is left out where its library is not installed.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/data/parse_example_ops.hpp"
#include "weft/image.hpp"
#include "weft/io/example.hpp"
#include "weft/io/idx.hpp"
#include "weft/io/npy.hpp"
#include "weft/io/tfrecord.hpp"

#if __has_include(<unicode/ucnv.h>)
#include "weft/io/csv.hpp"
#endif

#if __has_include(<zip.h>)
#include "weft/io/npz.hpp"
#endif

#include "weft/system/restore_macros.hpp"
