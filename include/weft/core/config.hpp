// weft is header-only unless WEFT_COMPILED is defined, as the CMake target weft::compiled does. A header then holds
// only declarations, and the bodies in the .ipp file beside it are compiled once, into the library.
#pragma once

#if defined(WEFT_IMPLEMENTATION) && !defined(WEFT_COMPILED)
#error "weft: WEFT_IMPLEMENTATION needs WEFT_COMPILED, in this file and in all others of the program"
#endif

// Stands before each definition in an .ipp file that is not a template. A virtual function has it on its declaration
// too: otherwise every header-only file would compile that class's virtual table and all that it reaches.
#ifdef WEFT_COMPILED
#define WEFT_INLINE
#else
#define WEFT_INLINE inline
#endif
