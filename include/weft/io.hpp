// Files: records, tables and images. Link with zlib, libjpeg and libpng. The headers in io/ also work one by one.
#pragma once

#include "weft/data/parse_example_ops.hpp"
#include "weft/image.hpp"
#include "weft/io/csv.hpp"
#include "weft/io/example.hpp"
#include "weft/io/idx.hpp"
#include "weft/io/npy.hpp"
#include "weft/io/npz.hpp"
#include "weft/io/tfrecord.hpp"
