// The whole library as one file, with the kernels for that file's own flags. WEFT_IMPLEMENTATION asks for this.
#pragma once

#include <vector>

#include "weft/library/formulas.hpp"
#include "weft/library/kernels.hpp"
#include "weft/library/lookup.hpp"

namespace weft::detail {

std::vector<InstructionSet> instruction_sets() {  // NOLINT(misc-definitions-in-headers)
  const auto list_all = [](const BuiltInList& list) {
    list_kernels(list);
    list_formulas(list);
  };
  return {{"default", true, list_all}};
}

}  // namespace weft::detail
