#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "weft/io/any_array.hpp"
#include "weft/io/encoding/unicode.hpp"

namespace weft::detail {

/// What a writer takes: `io::NamedArrays`, or names and arrays in braces. A map that is made from braces would copy
/// each array a second time, so this only points to them, and must not outlive the call.
class BorrowedArrays {
 public:
  BorrowedArrays() = default;
  BorrowedArrays(const io::NamedArrays& arrays) { add_all(arrays); }
  BorrowedArrays(std::initializer_list<io::NamedArrays::value_type> arrays) { add_all(arrays); }

  /// Pairs of a name and a pointer, in order of the names.
  auto begin() const { return arrays_.begin(); }
  auto end() const { return arrays_.end(); }

 private:
  template <class Pairs> void add_all(const Pairs& pairs) {
    for (const auto& [name, array] : pairs) {
      if (!arrays_.emplace(name, &array).second) fail("two arrays are called ", excerpt(name));
    }
  }

  std::map<std::string_view, const io::AnyArray*> arrays_;
};

}  // namespace weft::detail
