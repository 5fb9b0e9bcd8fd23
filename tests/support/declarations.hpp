#pragma once

#include <weft/system/shared_library.hpp>

#include <string_view>
#include <type_traits>

#include "support/test.hpp"

namespace test {

/// Whether two types are passed alike: as pointers to such types or to opaque ones, or as integers of one size.
template <class Ours, class Theirs> constexpr bool are_passed_alike() {
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
    return false;
  } else if constexpr (std::is_void_v<std::remove_pointer_t<Ours>>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours>) {
    return are_passed_alike<std::remove_cv_t<std::remove_pointer_t<Ours>>,
                            std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

/// Checks the functions of one library, and at its end that none was left out.
template <class Api> struct Declarations {
  Declarations() = default;
  Declarations(const Declarations&) = delete;
  Declarations& operator=(const Declarations&) = delete;
  ~Declarations() { CHECK(checked_bytes == sizeof(Api)); }

  template <class Theirs, class Result, class... Arguments>
  void check(const tf::detail::Imported<Result(Arguments...)>& ours, std::string_view symbol) {
    []<class TheirResult, class... TheirArguments>(TheirResult (*)(TheirArguments...)) {
      static_assert(are_passed_alike<Result, TheirResult>() && (are_passed_alike<Arguments, TheirArguments>() && ...));
    }(static_cast<Theirs*>(nullptr));
    CHECK(ours.name == symbol);
    checked_bytes += sizeof ours;
  }

  Api api;
  std::size_t checked_bytes = sizeof(tf::detail::SharedLibrary);
};

// A header may rename a function to its latest version with a macro, which this expands.
#define TEXT_OF(symbol) #symbol
#define CHECK_DECLARED(member, function) declared.check<decltype(function)>(declared.api.member, TEXT_OF(function))

}  // namespace test
