// The first include of each public header, and restore_macros.hpp is its last. Between them, the macros of <windows.h>
// and X11 cannot rewrite the names of weft and of its dependencies.

#ifdef None
#error \
    "weft: X11 defines None as a macro, which breaks weft::None. Put #undef None after X11's headers, and give X11 0L."
#endif

#ifdef _MSC_VER
#pragma warning(push)
#pragma warning(disable : 4068)  // `#pragma GCC unroll`, which MSVC has no spelling for
#endif

#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small
#pragma push_macro("Yield")
#undef Yield
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("Complex")
#undef Complex
#pragma push_macro("None")
#undef None
#pragma push_macro("Opposite")
#undef Opposite
#pragma push_macro("Status")
#undef Status
#pragma push_macro("Success")
#undef Success
