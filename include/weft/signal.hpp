// Fourier transforms, frames, windows and mel weights, under the names of TensorFlow's tf.signal. These need Eigen.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/rewrites/rewrites.hpp"
#include "weft/signal/fft.hpp"
#include "weft/signal/frames.hpp"
#include "weft/signal/mel.hpp"
#include "weft/signal/stft.hpp"
#include "weft/signal/windows.hpp"

#include "weft/system/restore_macros.hpp"
