#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/ops/random.hpp"
#include "weft/ops/sources.hpp"

namespace weft {

/// Builds the initial value of a variable, in the default graph, from the variable's shape and dtype.
class Initializer {
 public:
  /// No initializer, which leaves the choice to the variable's scope.
  Initializer() = default;

  /// From a function of a `Shape` and a `DType` that returns a tensor.
  template <std::invocable<const Shape&, DType> Function>
    requires(!std::same_as<Function, Initializer>)
  Initializer(Function function) : function_(std::move(function)) {}

  /// Whether there is a function to call.
  explicit operator bool() const { return bool(function_); }

  /// Adds the ops that compute a value.
  AnyTensor operator()(const Shape& shape, DType dtype) const {
    if (!function_) detail::fail("an empty Initializer cannot be called");
    return function_(shape, dtype);
  }

 private:
  std::function<AnyTensor(const Shape&, DType)> function_;
};

/// Which fan a variance is divided by.
enum class Fan : std::uint8_t { in, out, average };

/// The distributions of `variance_scaling_initializer`. As in TensorFlow, `normal` is the truncated one.
enum class Distribution : std::uint8_t { truncated_normal, normal, uniform, untruncated_normal };

/// The keyword arguments of `variance_scaling_initializer`.
struct VarianceScalingOptions {
  double scale = 1;
  Fan mode = Fan::in;
  Distribution distribution = Distribution::truncated_normal;
  Seed seed{};
};

/// The keyword arguments of the Glorot and He initializers.
struct SeedOptions {
  Seed seed{};
};

namespace detail {

/// An initializer for floating dtypes from `draw(shape, T{})`.
template <class Draw> Initializer floating_initializer(Draw draw) {
  return [draw](const Shape& shape, DType dtype) -> AnyTensor {
    if (!is_floating(dtype)) fail("a random initializer needs a floating-point variable, not ", to_string(dtype));
    return dtype == DType::float32 ? AnyTensor(draw(shape, float{})) : AnyTensor(draw(shape, double{}));
  };
}

/// The last two axes are inputs and outputs, and any before them a convolution's window.
inline double fan_of(const Shape& shape, Fan mode) {
  if (shape.rank() < 2) return static_cast<double>(shape.num_elements());
  const auto window = static_cast<double>(sub_shape(shape, 0, shape.rank() - 2).num_elements());
  const double in = window * static_cast<double>(shape[-2]);
  const double out = window * static_cast<double>(shape[-1]);
  return mode == Fan::in ? in : mode == Fan::out ? out : (in + out) / 2;
}

}  // namespace detail

/// Sets every element to a number, or the elements to an array's in row-major order, whose last value fills any rest.
template <detail::HostValue A> Initializer constant_initializer(const A& value) {
  using U = detail::ElementFor<detail::HostElement<A>>;
  std::vector<std::conditional_t<Floating<U>, U, std::int64_t>> values(detail::count_of(detail::shape_of(value)));
  if (const std::string misfit = detail::copy_elements(value, values.data()); !misfit.empty())
    detail::refuse_value(misfit, dtype_of<typename decltype(values)::value_type>);
  return [values = std::move(values)](const Shape& shape, DType dtype) {
    const std::size_t count = detail::count_of(shape);
    if (values.size() != 1 && (values.size() > count || (values.empty() && count > 0))) {
      detail::fail("constant_initializer has ", values.size(), " values for shape ", shape);
    }
    const bool is_uniform = values.size() == 1;
    detail::OpPtr op = detail::make_op<detail::Const>(dtype, is_uniform ? Shape{} : shape);
    detail::visit_dtype(dtype, [&]<class T>(T /*zero*/) {
      T* out = static_cast<const detail::Const&>(*op).data<T>();
      for (std::size_t i = 0; i < (is_uniform ? 1 : count); ++i)
        out[i] = detail::fitted<T>(values[std::min(i, values.size() - 1)], ", the dtype of the variable to initialize");
    });
    const detail::Edge constant = detail::add_node(std::move(op), {}, {}).output();
    return detail::Handles::wrap(is_uniform ? detail::add_fill(constant, shape, {}) : constant);
  };
}

/// Sets the elements to the listed numbers.
inline Initializer constant_initializer(std::initializer_list<double> values) {
  return constant_initializer(std::span(values.begin(), values.size()));
}

/// Sets every element to 0.
inline Initializer zeros_initializer() { return constant_initializer(0.0); }

/// Sets every element to 1.
inline Initializer ones_initializer() { return constant_initializer(1.0); }

/// Draws from `random_uniform`.
inline Initializer random_uniform_initializer(const UniformOptions& options = {}) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return random_uniform<T>(shape, options); });
}

/// Draws from `random_normal`.
inline Initializer random_normal_initializer(const NormalOptions& options = {}) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return random_normal<T>(shape, options); });
}

/// Draws from `truncated_normal`.
inline Initializer truncated_normal_initializer(const NormalOptions& options = {}) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return truncated_normal<T>(shape, options); });
}

/// Draws values whose variance is `scale` over the number of a unit's inputs, outputs or both.
inline Initializer variance_scaling_initializer(const VarianceScalingOptions& options = {}, Location where = {}) {
  if (!(options.scale > 0))
    detail::fail("variance_scaling_initializer needs a positive scale, not ", options.scale, " (at ", where, ")");
  return detail::floating_initializer([=]<class T>(const Shape& shape, T /*zero*/) {
    const double stddev = std::sqrt(options.scale / std::max(1.0, detail::fan_of(shape, options.mode)));
    if (options.distribution == Distribution::uniform) {
      const double limit = std::sqrt(3.0) * stddev;
      return random_uniform<T>(shape, {.minval = -limit, .maxval = limit, .seed = options.seed});
    }
    if (options.distribution == Distribution::untruncated_normal)
      return random_normal<T>(shape, {.stddev = stddev, .seed = options.seed});
    constexpr double stddev_after_truncation = 0.87962566103423978;
    return truncated_normal<T>(shape, {.stddev = stddev / stddev_after_truncation, .seed = options.seed});
  });
}

/// Glorot and Bengio's uniform initializer, the default for floating-point variables.
inline Initializer glorot_uniform_initializer(const SeedOptions& options = {}) {
  return variance_scaling_initializer({1, Fan::average, Distribution::uniform, options.seed});
}

/// Glorot and Bengio's initializer with a truncated normal distribution.
inline Initializer glorot_normal_initializer(const SeedOptions& options = {}) {
  return variance_scaling_initializer({1, Fan::average, Distribution::truncated_normal, options.seed});
}

/// He's uniform initializer, for ReLU layers.
inline Initializer he_uniform_initializer(const SeedOptions& options = {}) {
  return variance_scaling_initializer({2, Fan::in, Distribution::uniform, options.seed});
}

/// He's initializer with a truncated normal distribution.
inline Initializer he_normal_initializer(const SeedOptions& options = {}) {
  return variance_scaling_initializer({2, Fan::in, Distribution::truncated_normal, options.seed});
}

}  // namespace weft
