// One copy of the kernels. The build compiles this for each instruction set, with another name for WEFT_KERNEL_TABLE.
#include "weft/library/kernels.hpp"

namespace weft::detail {
void list_compiled_formulas(const BuiltInList& list);
}  // namespace weft::detail

extern "C" void WEFT_KERNEL_TABLE(const weft::detail::BuiltInList& list) {
  weft::detail::list_kernels(list);
  weft::detail::list_compiled_formulas(list);
}
