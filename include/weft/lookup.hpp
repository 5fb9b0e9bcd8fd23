// Words as numbers: lookup tables and the hashing of strings. Reading a vocabulary file needs zlib.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/data/hash_buckets.hpp"
#include "weft/data/lookup_table.hpp"

#include "weft/system/restore_macros.hpp"
