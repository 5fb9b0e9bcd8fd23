// JPEG and PNG files, and functions on images. Each takes arrays or tensors. Link with zlib, libjpeg and libpng.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/image/adjust.hpp"
#include "weft/image/file_ops.hpp"
#include "weft/image/files.hpp"
#include "weft/image/geometry.hpp"
#include "weft/image/preprocessing.hpp"
#include "weft/image/psnr.hpp"
#include "weft/image/random.hpp"
#include "weft/image/resize.hpp"
#include "weft/rewrites/rewrites.hpp"

#include "weft/system/restore_macros.hpp"
