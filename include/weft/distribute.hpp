// Training on several processes or machines. It needs MPI, of which it uses the C interface.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/distribute/datasets.hpp"
#include "weft/distribute/device_setter.hpp"
#include "weft/distribute/file_writer.hpp"
#include "weft/distribute/mean.hpp"
#include "weft/distribute/optimizer.hpp"
#include "weft/distribute/saver.hpp"
#include "weft/distribute/world.hpp"
#include "weft/rewrites/rewrites.hpp"

#include "weft/system/restore_macros.hpp"
