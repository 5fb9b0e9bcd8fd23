// Saving and restoring variables: TensorFlow's checkpoints and safetensors. It needs no other library.
#pragma once

#include "weft/train/safetensors.hpp"
#include "weft/train/saver.hpp"
