#pragma once
#define WEFT_VERSION_MAJOR 0  // CMake reads these three lines, and scripts/check_version.py holds every copy to them.
#define WEFT_VERSION_MINOR 2
#define WEFT_VERSION_PATCH 0
