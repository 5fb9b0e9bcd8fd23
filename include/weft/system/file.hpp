#pragma once

// Each of these is empty on the other's systems.
#include "weft/system/posix_file.hpp"
#include "weft/system/windows_file.hpp"
