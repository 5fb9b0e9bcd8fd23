#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/graph/elementwise.hpp"

namespace weft::detail {

// An expression's formula is a tree. Its leaves are all input 0 until it is sealed, so that joining two
// expressions renumbers nothing.

template <class F> inline constexpr int leaf_count = 1;
template <class Op, class... Args> inline constexpr int leaf_count<Apply<Op, Args...>> = (leaf_count<Args> + ...);

template <class F> inline constexpr int op_count = 0;
template <class Op, class... Args> inline constexpr int op_count<Apply<Op, Args...>> = (1 + ... + op_count<Args>);

template <int First, InputKind Kind> constexpr In<First, Kind> numbered(In<0, Kind> /*leaf*/) { return {}; }

template <int First, class Op, class... Args> constexpr auto numbered(Apply<Op, Args...> /*tree*/) {
  return []<std::size_t... K>(std::index_sequence<K...>) {
    constexpr auto first_leaf = [](std::size_t arg) { return (First + ... + (K < arg ? leaf_count<Args> : 0)); };
    return Apply<Op, decltype(numbered<first_leaf(K)>(Args{}))...>{};
  }(std::index_sequence_for<Args...>{});
}

inline namespace WEFT_ISA {

/// A tensor whose type also carries the formula that led to it, on elements of type `Lane`. The formula is a hint:
/// sealing checks it against the nodes, so any compatible tensor may be assigned.
template <class F, class Lane, class Plain> class Expression : public Plain {
 public:
  using formula = F;
  using lane_type = Lane;

  Expression() = default;

  Expression& operator=(Plain tensor) {
    Plain::operator=(std::move(tensor));
    return *this;
  }

  // These hide the plain tensor's, which would not seal.
  auto operator[](const Subscript& index) const { return Plain(*this, index.where)[index]; }
  template <std::same_as<Session> S = Session>
  auto eval(S& session = S::get_default(), const typename S::Feeds& feeds = {}, Location where = {}) const {
    return session.run(*this, feeds, where);
  }
  template <std::same_as<Session> S = Session> auto eval(const typename S::Feeds& feeds, Location where = {}) const {
    return S::get_default().run(*this, feeds, where);
  }
};

template <class F, class Lane, class Plain> void seal(const Expression<F, Lane, Plain>& /*expression*/, Edge result) {
  if constexpr (op_count<F> > 1 || has_adjoint<Lane, F>) {
    attach_if_matching(table_of<Lane, leaf_count<F>>(numbered<0>(F{})), leaf_count<F>, result);
  }
}

}  // namespace WEFT_ISA
}  // namespace weft::detail
