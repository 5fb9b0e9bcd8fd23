#pragma once

#include <limits>
#include <optional>

#include "weft/ops/cast.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/sources.hpp"

namespace weft {

/// A number, or a floating scalar tensor that may change from run to run.
class Hyperparameter {
 public:
  /// A fixed number.
  template <detail::Number U> Hyperparameter(U number) : number_(static_cast<double>(number)) {}
  /// A scalar tensor, such as a schedule or a placeholder.
  template <TensorLike X>
    requires Floating<detail::ValueOf<X>>
  Hyperparameter(const X& tensor, Location where = {}) : tensor_(Scalar<detail::ValueOf<X>>(tensor, where)) {}

  /// The value, if it is a number.
  std::optional<double> number() const { return number_; }

  /// The value as a tensor of `T`; a number becomes a constant of the default graph.
  template <Floating T> Scalar<T> as(Name name = {}) const {
    if (number_) return constant<T>(*number_, name);
    return detail::Handles::wrap<Scalar<T>>(detail::cast_floating<T>(detail::edge_of(tensor_)));
  }

  /// One minus the value, which is taken before the value is rounded to `T`.
  template <Floating T> Scalar<T> complement() const {
    return number_ ? constant<T>(1 - *number_) : Scalar<T>(cast<T>(1 - as<double>()));
  }

 private:
  std::optional<double> number_;
  AnyTensor tensor_;
};

namespace detail {

/// The values that a setting may have. NaN is in no range.
struct ValidRange {
  double low;
  double high = std::numeric_limits<double>::infinity();
  bool includes_high = true;
};

inline constexpr ValidRange not_negative{0}, zero_to_one{0, 1}, zero_to_below_one{0, 1, false};

void require_in(const ValidRange& range, const char* what, double value, Location where);

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/hyperparameter.ipp"
#endif
