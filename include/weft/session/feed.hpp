#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/array.hpp"
#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

/// A view of a user's value, with its C++ type erased.
struct FedValue {
  /// For a tensor of dtype `T`.
  template <class T, HostValue A> static FedValue of(const A& value) {
    FedValue fed{shape_of(value), FlatRange<A>, dtype_of<T>, nullptr, std::addressof(value), nullptr};
    if constexpr (std::is_same_v<HostElement<A>, T> && !String<T>) fed.in_place = row_major_data(value);
    fed.copy = [](const void* source, DType /*to*/, void* out) {
      return copy_elements(*static_cast<const A*>(source), static_cast<T*>(out));
    };
    return fed;
  }

  /// For a tensor whose dtype is known only at run time.
  template <HostValue A> static FedValue of_any_dtype(const A& value) {
    FedValue fed = of<ElementOf<A>>(value);
    if constexpr (!String<HostElement<A>>) {
      fed.copy = [](const void* source, DType to, void* out) {
        return visit_dtype(to, [&]<class T>(T /*zero*/) {
          return copy_elements(*static_cast<const A*>(source), static_cast<T*>(out));
        });
      };
    }
    return fed;
  }

  /// The shape that the value has as `tensor`. A flat range takes the tensor's, if its length decides it.
  Shape shape_as(Edge tensor) const;

  Shape shape;
  bool is_flat;
  /// The elements, if they are of this dtype and can be read where they are.
  DType dtype;
  const void* in_place;
  const void* source;
  /// Writes the elements as `to`; strings go into `std::string`s. Gives one that does not fit, as text.
  std::string (*copy)(const void* source, DType to, void* out);
};

}  // namespace detail

/// A value for a tensor, for one run: a number, a string, an xtensor expression, or a span or vector. A named array is
/// read in place, so it must outlive the feed; a temporary is kept.
class Feed {
 public:
  /// Gives `tensor` this value for one run.
  template <TensorLike X, detail::HostValue A>
  Feed(const X& tensor, A&& value, Location where = {})
      : tensor_(tensor),
        value_(detail::FedValue::of<detail::ValueOf<X>>(hold(std::forward<A>(value)))),
        location_(where) {}

  /// For a value in braces, such as `{x, {1, 2, 3}}`.
  template <TensorLike X>
  Feed(const X& tensor, xt::xarray<detail::ValueOf<X>>&& value, Location where = {})
      : tensor_(tensor), value_(detail::FedValue::of<detail::ValueOf<X>>(hold(std::move(value)))), location_(where) {}

  /// For a tensor whose dtype is known only at run time.
  template <std::derived_from<AnyTensor> X, detail::HostValue A>
    requires(!TensorLike<X>)
  Feed(const X& tensor, A&& value, Location where = {})
      : tensor_(tensor), value_(detail::FedValue::of_any_dtype(hold(std::forward<A>(value)))), location_(where) {}

  /// For the tensor of a name, such as "add:0".
  template <detail::HostValue A>
  Feed(std::string_view name, A&& value, Location where = {})
      : name_(name), value_(detail::FedValue::of_any_dtype(hold(std::forward<A>(value)))), location_(where) {}

  /// For a string literal.
  template <class Target>
    requires std::derived_from<Target, AnyTensor> || std::convertible_to<const Target&, std::string_view>
  Feed(const Target& tensor, std::same_as<const char*> auto text, Location where = {})
      : Feed(tensor, std::string(text), where) {}

 private:
  friend class Session;

  template <class A> const std::remove_cvref_t<A>& hold(A&& value) {
    if constexpr (std::is_lvalue_reference_v<A> && !detail::Number<A>) {
      return value;  // NOLINT(bugprone-return-const-ref-from-parameter): only for an lvalue
    } else {
      auto kept = std::make_shared<const std::remove_cvref_t<A>>(std::forward<A>(value));
      kept_ = kept;
      return *kept;
    }
  }

  std::shared_ptr<const void> kept_;
  AnyTensor tensor_;
  std::optional<std::string> name_;
  detail::FedValue value_;
  Location location_;
};

/// The feeds of a run.
using Feeds = std::vector<Feed>;

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/session/feed.ipp"
#endif
