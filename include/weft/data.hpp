// Input pipelines: datasets with their iterators, and queues with their runners. Link with zlib.
#pragma once

#include "weft/data/files.hpp"
#include "weft/data/producers.hpp"
#include "weft/data/queue_batch.hpp"
#include "weft/data/sources.hpp"
#include "weft/io/parse_example_ops.hpp"
