// Saving and restoring variables: TensorFlow's checkpoints and safetensors. It links with no library.
// Safetensors need the headers of nlohmann/json, and are left out where those are not installed.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/rewrites/rewrites.hpp"
#include "weft/train/saver.hpp"

#if __has_include(<nlohmann/json.hpp>)
#include "weft/train/safetensors.hpp"
#endif

#include "weft/system/restore_macros.hpp"
