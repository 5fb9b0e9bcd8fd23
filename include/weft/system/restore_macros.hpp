// Undoes hide_macros.hpp.

#ifdef _MSC_VER
#pragma warning(pop)
#endif

#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("near")
#pragma pop_macro("far")
#pragma pop_macro("small")
#pragma pop_macro("Yield")
#pragma pop_macro("Bool")
#pragma pop_macro("Complex")
#pragma pop_macro("None")
#pragma pop_macro("Opposite")
#pragma pop_macro("Status")
#pragma pop_macro("Success")
