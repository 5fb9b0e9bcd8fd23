#pragma once

// A program that mixed the two modes would have two default graphs, and two of each scope. This variable is
// thread-local in one mode only, so the linker refuses such a program, and prints the name.
#ifdef __ELF__
extern "C" {
#ifdef WEFT_COMPILED
[[gnu::weak,
  gnu::visibility("default")]] thread_local char weft_is_header_only_in_some_files_and_compiled_in_others;  // NOLINT
#else
[[gnu::weak, gnu::visibility("default")]] char weft_is_header_only_in_some_files_and_compiled_in_others;  // NOLINT
#endif
}
#endif
