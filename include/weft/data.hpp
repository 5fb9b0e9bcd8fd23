// Input pipelines: datasets with their iterators, and queues with their runners. Link with zlib.
// CsvDataset also needs ICU, and is left out where that is not installed.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/data/files.hpp"
#include "weft/data/parse_example_ops.hpp"
#include "weft/data/producers.hpp"
#include "weft/data/queue_batch.hpp"
#include "weft/data/sources.hpp"
#include "weft/rewrites/rewrites.hpp"

#if __has_include(<unicode/ucnv.h>)
#include "weft/data/csv_dataset.hpp"
#endif

#include "weft/system/restore_macros.hpp"
