#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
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
  AnyTensor operator()(const Shape& shape, DType dtype) const;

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
    return visit_dtype(dtype, floating_dtypes, [&](auto zero) { return AnyTensor(draw(shape, zero)); });
  };
}

}  // namespace detail

/// Sets every element to a number, or the elements to an array's in row-major order, whose last value fills any rest.
template <detail::HostValue A> Initializer constant_initializer(const A& value) {
  using U = detail::ElementFor<detail::HostElement<A>>;
  std::vector<std::conditional_t<Floating<U>, U, std::int64_t>> values(detail::count_of(detail::shape_of(value)));
  detail::copy_fitted(value, values.data());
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
Initializer constant_initializer(std::initializer_list<double> values);

/// Sets every element to 0.
Initializer zeros_initializer();

/// Sets every element to 1.
Initializer ones_initializer();

/// Draws from `random_uniform`.
Initializer random_uniform_initializer(const UniformOptions& options = {});

/// The same with its arguments by position.
Initializer random_uniform_initializer(double minval, double maxval, Seed seed = {});

/// Draws from `random_normal`.
Initializer random_normal_initializer(const NormalOptions& options = {});

/// The same with its arguments by position.
Initializer random_normal_initializer(double mean, double stddev, Seed seed = {});

/// Draws from `truncated_normal`.
Initializer truncated_normal_initializer(const NormalOptions& options = {});

/// The same with its arguments by position.
Initializer truncated_normal_initializer(double mean, double stddev, Seed seed = {});

/// Draws values whose variance is `scale` over the number of a unit's inputs, outputs or both.
Initializer variance_scaling_initializer(const VarianceScalingOptions& options = {}, Location where = {});

/// The same with its arguments by position.
template <detail::Number Scale>
Initializer variance_scaling_initializer(Scale scale, Fan mode = Fan::in,
                                         Distribution distribution = Distribution::truncated_normal, Seed seed = {},
                                         Location where = {}) {
  return variance_scaling_initializer({static_cast<double>(scale), mode, distribution, seed}, where);
}

/// Glorot and Bengio's uniform initializer, the default for floating-point variables.
Initializer glorot_uniform_initializer(const SeedOptions& options = {});

/// The same with its seed by position.
template <std::integral Integer> Initializer glorot_uniform_initializer(Integer seed) {
  return glorot_uniform_initializer(SeedOptions{seed});
}

/// Glorot and Bengio's initializer with a truncated normal distribution.
Initializer glorot_normal_initializer(const SeedOptions& options = {});

/// The same with its seed by position.
template <std::integral Integer> Initializer glorot_normal_initializer(Integer seed) {
  return glorot_normal_initializer(SeedOptions{seed});
}

/// He's uniform initializer, for ReLU layers.
Initializer he_uniform_initializer(const SeedOptions& options = {});

/// The same with its seed by position.
template <std::integral Integer> Initializer he_uniform_initializer(Integer seed) {
  return he_uniform_initializer(SeedOptions{seed});
}

/// He's initializer with a truncated normal distribution.
Initializer he_normal_initializer(const SeedOptions& options = {});

/// The same with its seed by position.
template <std::integral Integer> Initializer he_normal_initializer(Integer seed) {
  return he_normal_initializer(SeedOptions{seed});
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/variable/initializers.ipp"
#endif
