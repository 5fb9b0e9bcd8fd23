// train::Supervisor, which keeps a run of training saved, drawn and fed. Link zlib.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/checkpoint.hpp"
#include "weft/train/managed_session.hpp"

#include "weft/system/restore_macros.hpp"
