#pragma once

#include <numbers>
#include <vector>

#include "weft/model/value.hpp"

// The FFT of <weft/signal.hpp> needs Eigen, which loading a model must not. So a transform here is a product with a
// matrix, in double: quick for the frames of a spectrogram, but quadratic in their length.
namespace weft::detail::untyped {

inline constexpr double full_turn = 2 * std::numbers::pi;

/// The transform along `axis` of numbers whose last axis has a real and perhaps an imaginary part. The signal is cut or
/// padded to `length`. One-sided bins are those up to `length / 2` of a real signal.
inline Value fourier_transform(const Value& x, int axis, const Value& length, bool is_inverse, bool is_onesided) {
  // The two matrices of this length take a gigabyte.
  constexpr Dim longest = 8192;
  const Dim known = ValueOrNumber(length).argument().known().value.value_or(1);
  if (known < 0) fail("the length of a transform cannot be negative, but is ", known);
  if (known > longest) fail<UnimplementedError>("a model's transforms may have ", longest, " points, not ", known);
  if (axis + 1 == x.rank() || (x.size(-1) != 1 && x.size(-1) != 2))
    fail("the last axis of shape ", x.shape(), " must hold a real part, or that and an imaginary part");

  const bool gives_real = is_inverse && is_onesided;
  const Value bins = is_onesided ? floordiv(length, 2) + 1 : length, used = gives_real ? bins : length;
  const Value signal = slice_along(cast(x, DType::float64), axis, 0, used);
  const Value from = expand_dims(range(size_along(signal, axis)), 1), to = range(is_inverse ? length : bins);
  const Value points = cast(length, DType::float64);
  const Value angles =
      cast(floormod(from * to, length), DType::float64) * (is_inverse ? full_turn : -full_turn) / points;
  Value cosines = cos(angles), sines = sin(angles);
  if (is_inverse) {
    // A one-sided bin also stands for its mirror image, if that is another bin.
    const Value share = gives_real ? where(from == 0 || 2 * from == length, 1 / points, 2 / points) : 1 / points;
    cosines = cosines * share;
    sines = sines * share;
  }
  const std::vector<Value> parts = unstack(move_axis(signal, axis, -2), -1);
  const auto times = [](const Value& part, const Value& matrix) {
    std::vector<Value> sizes = sizes_of(part);
    sizes.back() = size_along(matrix, 1);
    return reshape(matmul(as_matrix(part.edge()), matrix), sizes);
  };
  std::vector results{times(parts[0], cosines), times(parts[0], sines)};
  if (parts.size() == 2) results = {results[0] - times(parts[1], sines), results[1] + times(parts[1], cosines)};
  if (gives_real) results.pop_back();
  return cast(move_axis(stack(results, -1), -2, axis), x.dtype());
}

}  // namespace weft::detail::untyped
