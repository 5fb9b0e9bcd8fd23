// The other half of kernels.cpp. It is a file of its own only so that the two compile side by side.
#include "weft/library/formulas.hpp"

namespace weft::detail {
void list_compiled_formulas(const BuiltInList& list) { list_formulas(list); }
}  // namespace weft::detail
