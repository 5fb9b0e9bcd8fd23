// train::Supervisor, which keeps a run of training saved, drawn and fed. Link zlib.
#pragma once

#include "weft/checkpoint.hpp"
#include "weft/train/managed_session.hpp"
