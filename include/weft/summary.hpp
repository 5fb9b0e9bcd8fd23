// Logs for TensorBoard; link zlib and libpng. A program that writes only scalars and the graph can include
// <weft/summary/file_writer.hpp> and <weft/summary/scalar.hpp> instead, and do without libpng.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/rewrites/rewrites.hpp"
#include "weft/summary/file_writer.hpp"
#include "weft/summary/histogram.hpp"
#include "weft/summary/image.hpp"
#include "weft/summary/reader.hpp"
#include "weft/summary/scalar.hpp"
#include "weft/summary/text.hpp"

#include "weft/system/restore_macros.hpp"
