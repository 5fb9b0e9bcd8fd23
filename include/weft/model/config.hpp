// Importing a model can reach every op, so it takes minutes to compile. The CMake target weft::models does that once,
// and defines WEFT_COMPILED_MODELS, with which <weft/model.hpp> and <weft/graph_def.hpp> hold only declarations.
#pragma once

// Stands before the declaration and the definition of each function that weft::models holds.
#ifdef WEFT_COMPILED_MODELS
#define WEFT_MODELS_INLINE
#else
#define WEFT_MODELS_INLINE inline
#endif
