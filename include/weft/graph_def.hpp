// Graphs as files: export a frozen GraphDef for TensorFlow, and import one. The image decoders for an import are in
// <weft/graph_def/image_ops.hpp>, so that this header needs no library.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/graph_def/freeze.hpp"
#include "weft/graph_def/import.hpp"
#include "weft/graph_def/standard_ops.hpp"
#include "weft/rewrites/rewrites.hpp"

#include "weft/system/restore_macros.hpp"
