#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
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

/// A structure of a fixed size, such as an LSTM's state, has an overload that ties its parts.
template <class... Parts> auto parts_of(const std::tuple<Parts...>& parts) {
  return std::apply([](const auto&... part) { return std::tie(part...); }, parts);
}

template <class S>
concept HasParts = requires(const S& structure) { parts_of(structure); };

/// References to the tensors or values in some structures, in order.
template <class... S> auto leaves(const S&... structures) {
  [[maybe_unused]] const auto of_one = []<class One>(const One& one) {
    if constexpr (HasParts<One>) {
      return std::apply([](const auto&... part) { return detail::leaves(part...); }, parts_of(one));
    } else {
      return std::tie(one);
    }
  };
  return std::tuple_cat(of_one(structures)...);
}

template <class S> inline constexpr bool is_fed_structure = HasParts<S>;
template <class S> inline constexpr bool is_fed_structure<std::vector<S>> = TensorLike<S> || is_fed_structure<S>;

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

  /// For a view that weft has made itself.
  Feed(AnyTensor tensor, const detail::FedValue& value, Location where)
      : tensor_(std::move(tensor)), value_(value), location_(where) {}

  /// For the tensor of a name, such as "add:0".
  template <detail::HostValue A>
  Feed(std::string_view name, A&& value, Location where = {})
      : name_(name), value_(detail::FedValue::of_any_dtype(hold(std::forward<A>(value)))), location_(where) {}

  /// For the tensors of a structure, such as a cell's state, with values in the same structure.
  template <class Tensors, class Values>
    requires detail::is_fed_structure<Tensors>
  Feed(const Tensors& tensors, Values&& values, Location where = {}) : parts_(std::in_place) {
    const auto& kept = hold(std::forward<Values>(values));
    if constexpr (detail::HasParts<Tensors>) {
      add_parts(tensors, kept, where);
    } else {
      if (tensors.size() != kept.size())
        detail::fail("cannot feed ", kept.size(), " values for ", tensors.size(), " tensors (at ", where, ")");
      for (std::size_t i = 0; i < tensors.size(); ++i) parts_->emplace_back(tensors[i], kept[i], where);
    }
  }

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

  template <class Tensors, class Values> void add_parts(const Tensors& tensors, const Values& values, Location where) {
    constexpr std::size_t count = std::tuple_size_v<decltype(detail::leaves(tensors))>;
    constexpr bool fits = count == std::tuple_size_v<decltype(detail::leaves(values))>;
    static_assert(fits, "weft: a structure of tensors takes values in the same structure");
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (parts_->emplace_back(std::get<I>(detail::leaves(tensors)), std::get<I>(detail::leaves(values)), where), ...);
    }(std::make_index_sequence<fits ? count : 0>{});
  }

  std::shared_ptr<const void> kept_;
  /// If it has these, it has no tensor of its own.
  std::optional<std::vector<Feed>> parts_;
  AnyTensor tensor_;
  std::optional<std::string> name_;
  detail::FedValue value_{};
  Location location_;
};

/// The feeds of a run.
using Feeds = std::vector<Feed>;

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/session/feed.ipp"
#endif
