#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/data/stage.hpp"
#include "weft/graph/operand.hpp"
#include "weft/io/arrays/from_tensor.hpp"

// The C++ types of a dataset's components, and the way between their values and erased ones.
namespace weft {
namespace data {

/// A component that is an array of strings, such as a batch of lines. `std::string` stands for a single one.
using Strings = xt::xarray<std::string>;

/// What a component of a dataset can be: the dtype of an array of numbers, `std::string` or `Strings`.
template <class C>
concept Component = Storable<C> || std::same_as<C, Strings>;

/// The type in which C++ code gets a component.
template <Component C> using Value = std::conditional_t<Element<C>, xt::xarray<C>, C>;

template <Component... Cs> class Dataset;

}  // namespace data

namespace detail {

template <class C> using DTypeOfComponent = std::conditional_t<Storable<C>, C, std::string>;
template <class C> using Batched = std::conditional_t<Element<C>, C, data::Strings>;

template <class C> data::Value<C> value_of(const io::AnyArray& array) {
  if constexpr (String<C>) {
    if (array.shape() != Shape{})
      fail("a std::string component has shape ", array.shape(), ", and is no single string");
    return array.values<std::string>()[0];
  } else {
    return array.as<DTypeOfComponent<C>>();
  }
}

template <class... Cs> std::tuple<data::Value<Cs>...> values_of(const Components& element) {
  return [&]<std::size_t... I>(std::index_sequence<I...> /*positions*/) {
    return std::tuple<data::Value<Cs>...>(value_of<Cs>(element[I])...);
  }(std::index_sequence_for<Cs...>{});
}

template <HostValue A> io::AnyArray array_of(const A& value) {
  io::AnyArray array(dtype_of<ElementOf<A>>, shape_of(value));
  copy_fitted(value, array.values<ElementOf<A>>().data());
  return array;
}

/// The rank that a value's type fixes, or -1.
template <class A> constexpr int static_rank() {
  if constexpr (TensorLike<A>) {
    return A::static_shape.rank();
  } else if constexpr (!XExpression<A>) {
    return Single<A> ? 0 : 1;
  } else if constexpr (requires { std::tuple_size<typename A::shape_type>::value; }) {
    return static_cast<int>(std::tuple_size_v<typename A::shape_type>);
  } else {
    return -1;
  }
}

template <class A, bool IsSingle>
using ComponentFor = std::conditional_t<String<ElementOf<A>> && !IsSingle, data::Strings, ElementOf<A>>;

template <class... Datasets> struct Joined;
template <class... Cs> struct Joined<data::Dataset<Cs...>> {
  using type = data::Dataset<Cs...>;
};
template <class... As, class... Bs, class... Rest>
struct Joined<data::Dataset<As...>, data::Dataset<Bs...>, Rest...> : Joined<data::Dataset<As..., Bs...>, Rest...> {};

/// How what a user's function returns becomes an element. Tuples within tuples are flattened.
template <class R> struct Yield {};

template <class R>
concept Yields = requires { typename Yield<std::remove_cvref_t<R>>::Dataset; };

template <HostValue A> struct Yield<A> {
  using Dataset = data::Dataset<ComponentFor<A, Single<A>>>;
  static void describe(Structure& structure) {
    structure.add(dtype_of<ElementOf<A>>, Shape::unknown(static_rank<A>()));
  }
  static void append(const A& value, Components& element) { element.push_back(array_of(value)); }
};

template <Yields... Rs>
  requires(sizeof...(Rs) > 0)
struct Yield<std::tuple<Rs...>> {
  using Dataset = typename Joined<typename Yield<std::remove_cvref_t<Rs>>::Dataset...>::type;
  static void describe(Structure& structure) { (Yield<std::remove_cvref_t<Rs>>::describe(structure), ...); }
  template <class Tuple> static void append(const Tuple& values, Components& element) {
    std::apply([&]<class... V>(const V&... value) { (Yield<V>::append(value, element), ...); }, values);
  }
};

template <Yields A, Yields B> struct Yield<std::pair<A, B>> : Yield<std::tuple<A, B>> {};

template <class R> Structure structure_of_result() {
  Structure structure;
  Yield<R>::describe(structure);
  return structure;
}

template <class R> Components components_of(const R& result) {
  Components element;
  Yield<R>::append(result, element);
  return element;
}

/// A constant counts as its value, so that it needs no initializer.
inline Argument argument_of(Edge tensor) {
  if (const Op& op = *tensor->node->op; op.is<Const>())
    return argument_of(copy_of_tensor(static_cast<const Const&>(op).data<std::byte>(), tensor->dtype, tensor->shape));
  return {tensor->dtype, tensor->shape, nullptr, tensor, tensor->node->graph->weak_from_this()};
}

template <TensorOrValue X> Argument argument_of(const X& value) {
  if constexpr (TensorLike<X>) {
    return argument_of(edge_of(value));
  } else {
    return argument_of(array_of(value));
  }
}

}  // namespace detail

namespace data {

/// A whole number, or a scalar tensor whose value an iterator's initializer brings.
class Count {
 public:
  /// A number that is known now.
  template <std::integral Integer>
  Count(Integer number) : argument_(detail::argument_of(static_cast<std::int64_t>(number))) {}
  /// A scalar tensor, which is read when the iterator starts.
  template <TensorLike X>
    requires Index<detail::ValueOf<X>>
  Count(const X& tensor) : argument_(detail::argument_of(tensor)) {}

 private:
  friend detail::CheckedCount checked(const Count& count, const char* what,
                                      std::int64_t least = detail::CheckedCount::any) {
    return {what, count.argument_, least};
  }

  detail::Argument argument_;
};

}  // namespace data
}  // namespace weft
