// Every public header, after the macros that <windows.h> has with MSVC. MinGW's lacks some of them.
#pragma once

#include <windows.h>

#include <aclapi.h>
#include <sddl.h>

#undef min
#undef max
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define small char

#include <weft/checkpoint.hpp>
#include <weft/data.hpp>
#include <weft/gpu.hpp>
#include <weft/graph_def.hpp>
#include <weft/image.hpp>
#include <weft/io.hpp>
#include <weft/linalg.hpp>
#include <weft/lookup.hpp>
#include <weft/model.hpp>
#include <weft/plugin.hpp>
#include <weft/plugin/export.hpp>
#include <weft/signal.hpp>
#include <weft/summary.hpp>
#include <weft/supervisor.hpp>
#include <weft/weft.hpp>

static_assert(min(1, 2) == 1 && max(1, 2) == 2 && sizeof(near small) == 1, "the program still has its macros");

#undef min
#undef max
#undef near
#undef small

#include "support/files.hpp"
#include "support/test.hpp"
