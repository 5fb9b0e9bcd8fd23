#pragma once

#include <type_traits>

#include "weft/core/built_in.hpp"

// A program that mixed the two modes would have two default graphs, and two of each scope. So the modes disagree about
// this name, and the linker refuses such a program and prints it.
#if defined(__ELF__)
extern "C" {
#ifdef WEFT_COMPILED
[[gnu::weak,
  gnu::visibility("default")]] thread_local char weft_is_header_only_in_some_files_and_compiled_in_others;  // NOLINT
#else
[[gnu::weak, gnu::visibility("default")]] char weft_is_header_only_in_some_files_and_compiled_in_others;  // NOLINT
#endif
}
#elif defined(__MINGW32__)
namespace weft::detail {
/// The linker keeps one of these for each mode.
[[gnu::used]] inline void define_name(std::bool_constant<is_compiled> /*mode*/) {
  asm(".globl weft_is_header_only_in_some_files_and_compiled_in_others\n"
      "weft_is_header_only_in_some_files_and_compiled_in_others:");
}
}  // namespace weft::detail
#elif defined(_MSC_VER) && defined(WEFT_COMPILED)
#pragma detect_mismatch("weft_is_header_only_in_some_files_and_compiled_in_others", "compiled")
#elif defined(_MSC_VER)
#pragma detect_mismatch("weft_is_header_only_in_some_files_and_compiled_in_others", "header-only")
#endif
