#pragma once

#include <string>

namespace weft {

/// A file and line of the user's program; as a default argument, those of the call.
class Location {
  // Keeps a stray `0` or `{0}` from converting to a location.
  struct CallSite {};

 public:
  // std::source_location would also put every caller's full template name into the binary.
  /// The line of the caller, when left to its defaults.
  constexpr Location(CallSite /*unused*/ = {}, const char* file = __builtin_FILE(), int line = __builtin_LINE(),
                     const char* this_header = __FILE__)
      : file_(file), this_header_(this_header), line_(line) {}

  /// The path of the source file, as the compiler was given it.
  constexpr const char* file() const { return file_; }
  /// The line in that file.
  constexpr int line() const { return line_; }
  /// Both, as `file:line`.
  std::string to_string() const;

  /// Whether the line is in one of weft's own headers, and so of no use to whoever reads an error.
  bool is_in_library() const;

 private:
  const char* file_;
  /// Where the caller's compiler found weft, which for an installed library is not where that was built.
  const char* this_header_;
  int line_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/core/location.ipp"
#endif
