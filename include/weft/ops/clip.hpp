#pragma once

#include <concepts>
#include <initializer_list>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "weft/ops/norm.hpp"

namespace weft {

/// The keyword arguments of `clip_by_norm`.
struct ClipByNormOptions {
  /// The axes that a norm is taken over.
  Axes axes = Axes::all();
  std::string name{};
};

/// What `clip_by_global_norm` gives.
template <Floating T> struct GloballyClipped {
  std::vector<Tensor<T>> list_clipped;
  /// The norm before clipping.
  Scalar<T> global_norm;
};

namespace detail {

/// What brings a norm down to `limit`: 1 if it is below, and NaN if it is not finite.
template <class T> Tensor<T> clipping_factor(const Tensor<T>& norm, const Tensor<T>& limit) {
  const Tensor<bool> is_below = norm < limit;
  const Tensor<bool> is_zero = equal(norm, 0);
  const Tensor<bool> stays = logical_or(is_below, is_zero);
  const Tensor<T> target = where(stays, 1, limit);
  const Tensor<T> present = where(stays, 1, norm);
  const Tensor<T> factor = target / present;
  const Tensor<bool> is_sound = is_finite(norm);
  return where(is_sound, factor, std::numeric_limits<T>::quiet_NaN());
}

}  // namespace detail

/// `max(min(x, high), low)`, all three broadcast; NaN stays NaN.
template <detail::TensorOrValue X, detail::TensorOrValue Low, detail::TensorOrValue High>
auto clip_by_value(X&& x, Low&& low, High&& high, Name name = {}) {
  const detail::OpScope scope(detail::graph_among(name.location(), x, low, high), name.value_or("clip_by_value"));
  return weft::maximum(weft::minimum(std::forward<X>(x), std::forward<High>(high)), std::forward<Low>(low),
                       scope.result());
}

/// `max(min(x, high), low)` as a formula.
template <Formula X, Formula Low, Formula High> constexpr auto clip_by_value(X x, Low low, High high) {
  return weft::maximum(weft::minimum(x, high), low);
}

/// `x`, scaled down where its Euclidean norm exceeds `clip_norm`; all NaN where that norm is not finite.
template <Floating T, Dim... Dims, detail::TensorOrValue Limit>
Tensor<T, Dims...> clip_by_norm(Tensor<T, Dims...> x, const Limit& clip_norm, const ClipByNormOptions& options = {},
                                Location where = {}) {
  detail::GraphStore& graph = detail::graph_among(where, x);
  const detail::OpScope scope(graph, Name(options.name, where).value_or("clip_by_norm"));
  const Tensor<T> limit = detail::to_tensor<T>(graph, clip_norm, {"clip_norm", where});
  const Tensor<T> factor =
      detail::clipping_factor(detail::built_in<&detail::euclidean_norm<T>>(x, options.axes), limit);
  return multiply(Tensor<T>(x), factor, scope.result());
}

/// The tensors, scaled by one factor so that their `global_norm` is at most `clip_norm`; all NaN if it is not finite.
template <TensorLike X, detail::TensorOrValue Limit>
GloballyClipped<detail::ValueOf<X>> clip_by_global_norm(const std::vector<X>& tensors, const Limit& clip_norm,
                                                        Name name = {}) {
  using T = detail::ValueOf<X>;
  GloballyClipped<T> result{{tensors.begin(), tensors.end()}, weft::global_norm(tensors, name.location())};
  detail::GraphStore& graph = detail::graph_among(name.location(), result.global_norm);
  const detail::OpScope scope(graph, name.value_or("clip_by_global_norm"));
  const Scalar<T> limit = detail::to_tensor<T>(graph, clip_norm, {"clip_norm", name.location()});
  const Tensor<T> factor = detail::clipping_factor<T>(result.global_norm, limit);
  for (Tensor<T>& tensor : result.list_clipped) {
    if (tensor) tensor = tensor * factor;
  }
  return result;
}

#define WEFT_BRACED_CLIP(Type)                                                                                \
  /** Clips the tensors in braces by their global norm. */                                                    \
  template <std::same_as<Type> T = Type, detail::TensorOrValue Limit>                                         \
  GloballyClipped<T> clip_by_global_norm(std::initializer_list<Tensor<Type>> tensors, const Limit& clip_norm, \
                                         Name name = {}) {                                                    \
    return weft::clip_by_global_norm(std::vector<Tensor<T>>(tensors), clip_norm, name);                       \
  }
WEFT_FOR_FLOATS(WEFT_BRACED_CLIP)
#undef WEFT_BRACED_CLIP

}  // namespace weft
