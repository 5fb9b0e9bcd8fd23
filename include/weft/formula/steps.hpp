#pragma once

#include <cstddef>
#include <type_traits>

#include "weft/formula/formula.hpp"

namespace weft::detail {

/// Distinct formulas, each after its arguments: a straight-line program.
template <class... Fs> struct Steps {
  static constexpr std::size_t size = sizeof...(Fs);
  static constexpr std::size_t operations = (std::size_t{is_application<Fs>} + ... + 0);

  /// Where `F` stands, or -1.
  template <class F>
  static constexpr int position = [] {
    int index = 0;
    return ((std::is_same_v<F, Fs> || (++index, false)) || ...) ? index : -1;
  }();

  template <class F> static constexpr bool has = (std::is_same_v<F, Fs> || ...);
  template <class F> using With = Steps<Fs..., F>;
};

/// Appends a formula that is not there yet, after those of its subformulas that are not.
template <class... Done, class F> constexpr auto operator<<(Steps<Done...> done, F /*leaf*/) {
  if constexpr (Steps<Done...>::template has<F>) {
    return done;
  } else {
    return Steps<Done..., F>{};
  }
}

template <class... Done, class Op, class... Args>
constexpr auto operator<<(Steps<Done...> done, Apply<Op, Args...> /*unused*/) {
  if constexpr (Steps<Done...>::template has<Apply<Op, Args...>>) {
    return done;
  } else {
    return typename decltype((done << ... << Args{}))::template With<Apply<Op, Args...>>{};
  }
}

template <class... Done> constexpr auto operator<<(Steps<Done...> done, NoGradient /*unused*/) { return done; }

/// The distinct subformulas of some outputs.
template <class... Outputs> using StepsOf = decltype((Steps<>{} << ... << Outputs{}));

/// `F` with `New` in place of every `Old`.
template <class F, class Old, class New> struct Replace {
  using type = std::conditional_t<std::is_same_v<F, Old>, New, F>;
};
template <class Op, class... Args, class Old, class New>
  requires(!std::is_same_v<Apply<Op, Args...>, Old>)
struct Replace<Apply<Op, Args...>, Old, New> {
  using type = Apply<Op, typename Replace<Args, Old, New>::type...>;
};

}  // namespace weft::detail
