// Input pipelines: datasets with their iterators, and queues with their runners. Link with zlib.
#pragma once

#include "weft/data/files.hpp"
#include "weft/data/parse_example_ops.hpp"
#include "weft/data/producers.hpp"
#include "weft/data/queue_batch.hpp"
#include "weft/data/sources.hpp"
