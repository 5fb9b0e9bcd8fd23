#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/concat.hpp>
#include <boost/hana/fold_right.hpp>

#include <tuple>
#include <type_traits>

#include "weft/formula/logic.hpp"
#include "weft/formula/steps.hpp"

// Reverse-mode differentiation of types.
namespace weft {
namespace detail {

namespace hana = boost::hana;

/// The slope of KeepZero: `g`, except where KeepZero removed a NaN. At a regular point it is 1 even if the
/// incoming gradient is zero, so higher derivatives stay exact.
struct KeepZeroGrad : OnFloats {
  static constexpr auto name = "KeepZeroGrad";
  template <class V> static constexpr V value(V incoming, V partial, V g) {
    return simd::select(incoming == simd::splat<V>(0) && simd::is_nan(partial), simd::splat<V>(0), g);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto incoming, auto partial, auto /*earlier*/) {
    return std::tuple{no_gradient, no_gradient, call<KeepZeroGrad>(incoming, partial, g)};
  }
};

/// Makes a rule's `partial` zero where its `incoming` gradient is, so that `0 * inf` in a branch that `where` did
/// not take cannot spoil the sum.
struct KeepZero : OnFloats {
  static constexpr auto name = "KeepZero";
  template <class V> static constexpr V value(V incoming, V partial) {
    return simd::select(incoming == simd::splat<V>(0), simd::splat<V>(0), partial);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto incoming, auto partial) {
    return std::tuple{no_gradient, call<KeepZeroGrad>(incoming, partial, g)};
  }
};

/// Whether a gradient may have been zeroed by a selection, here or outside the formula.
template <class G> inline constexpr bool may_be_masked = false;
template <int I> inline constexpr bool may_be_masked<In<I, InputKind::upstream>> = true;
template <class Op, class... Args>
inline constexpr bool may_be_masked<Apply<Op, Args...>> = std::is_same_v<Op, Select> || (may_be_masked<Args> || ...);

/// Whether `Partial` is zero wherever `G` is, whatever the other values are.
template <class Partial, class G> constexpr bool keeps_zero(Partial /*partial*/, G /*g*/) {
  return std::is_same_v<Partial, G> || equals<Partial, 0.0> || std::is_same_v<Partial, NoGradient>;
}
template <class Op, class... Args, class G> constexpr bool keeps_zero(Apply<Op, Args...> /*partial*/, G g) {
  if constexpr (std::is_same_v<Apply<Op, Args...>, G>) {
    return true;
  } else if constexpr (std::is_same_v<Op, Neg> || std::is_same_v<Op, Select>) {
    return ((is_mask<Args> || keeps_zero(Args{}, g)) && ...);
  } else {
    return std::is_same_v<Op, KeepZeroGrad> && (std::is_same_v<Args, G> || ...);
  }
}

template <class G, class Partial>
using Guarded =
    std::conditional_t<may_be_masked<G> && !keeps_zero(Partial{}, G{}), Apply<KeepZero, G, Partial>, Partial>;

template <class F> inline constexpr bool has_gradient_rule = true;
template <class Op, class... Args>
inline constexpr bool has_gradient_rule<Apply<Op, Args...>> =
    std::is_base_of_v<Predicate, Op> || requires(Apply<Op, Args...> y) { Op::gradient(arg<0>, y, Args{}...); };

template <class... S> constexpr bool have_gradient_rules(Steps<S...> /*steps*/) {
  return (has_gradient_rule<S> && ...);
}
template <class F> inline constexpr bool is_differentiable = have_gradient_rules(StepsOf<F>{});

/// A share of gradient that has reached `Step`.
template <class Step, class G> struct Share {};

/// A sum to which an absent gradient adds nothing.
template <class G> struct Total {
  template <class H> constexpr auto operator+(Total<H> other) const {
    if constexpr (std::is_same_v<G, NoGradient>) {
      return other;
    } else if constexpr (std::is_same_v<H, NoGradient>) {
      return *this;
    } else {
      return Total<decltype(G{} + H{})>{};
    }
  }
  using type = G;
};

template <class Step, class... Targets, class... Gs>
constexpr auto total_for(hana::basic_tuple<Share<Targets, Gs>...> /*shares*/) {
  return typename decltype((Total<NoGradient>{} + ... +
                            Total<std::conditional_t<std::is_same_v<Targets, Step>, Gs, NoGradient>>{}))::type{};
}

/// Sums what has reached a step and passes it on to the step's arguments.
struct PassBack {
  template <class Leaf, class Shares> constexpr auto operator()(Leaf /*leaf*/, Shares shares) const { return shares; }

  template <class Op, class... Args, class Shares>
  constexpr auto operator()(Apply<Op, Args...> y, Shares shares) const {
    using G = decltype(total_for<Apply<Op, Args...>>(shares));
    if constexpr (std::is_same_v<G, NoGradient> || is_mask<Apply<Op, Args...>>) {
      return shares;
    } else {
      return hana::concat(shares, shares_of<G, Args...>(Op::gradient(G{}, y, Args{}...)));
    }
  }

  template <class G, class... Args, class... Partials>
  static constexpr auto shares_of(std::tuple<Partials...> /*rule*/) {
    static_assert(sizeof...(Partials) == sizeof...(Args), "weft: a gradient rule gives one formula for each argument");
    return hana::basic_tuple<Share<Args, Guarded<G, Partials>>...>{};
  }
};

/// One sweep over the distinct subformulas of `F`, last to first, that starts with the gradient `G`.
template <class F, class G, class... S> constexpr auto reverse_pass(Steps<S...> /*steps*/) {
  return hana::fold_right(hana::basic_tuple<S...>{}, hana::basic_tuple<Share<F, G>>{}, PassBack{});
}

/// The part of `G` that reaches `Input` through `F`, or NoGradient.
template <class F, class G, class Input> using Adjoint = decltype(total_for<Input>(reverse_pass<F, G>(StepsOf<F>{})));

}  // namespace detail

/// The derivative of a formula with respect to one of its `arg`s, as a formula.
template <Formula F, int I> constexpr auto derivative(F /*formula*/, detail::In<I> /*argument*/) {
  static_assert(detail::is_differentiable<F>, "weft: an op in this formula defines no gradient");
  using Slope = detail::Adjoint<F, decltype(1_k), detail::In<I>>;
  return std::conditional_t<std::is_same_v<Slope, NoGradient>, decltype(0_k), Slope>{};
}

}  // namespace weft
