// Words as numbers: lookup tables and the hashing of strings. Reading a vocabulary file needs zlib.
#pragma once

#include "weft/data/hash_buckets.hpp"
#include "weft/data/lookup_table.hpp"
