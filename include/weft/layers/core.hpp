#pragma once

#include <concepts>
#include <string>

#include "weft/layers/layer.hpp"
#include "weft/ops/cond.hpp"
#include "weft/ops/dropout.hpp"
#include "weft/ops/embedding.hpp"
#include "weft/ops/matmul.hpp"

namespace weft {
namespace layers {

/// The keyword arguments of `dense`.
struct DenseOptions {
  static constexpr bool has_scoped_defaults = true;
  Activation activation = detail::inherited(&DenseOptions::activation);
  /// Takes the place of the bias, as Slim's `normalizer_fn` does.
  Activation normalizer = detail::inherited(&DenseOptions::normalizer);
  bool use_bias = detail::inherited(&DenseOptions::use_bias, true);
  /// By default the variable scope's, or else Glorot's uniform one.
  Initializer kernel_initializer = detail::inherited(&DenseOptions::kernel_initializer);
  /// By default zeros.
  Initializer bias_initializer = detail::inherited(&DenseOptions::bias_initializer);
  Regularizer kernel_regularizer = detail::inherited(&DenseOptions::kernel_regularizer);
  Regularizer bias_regularizer = detail::inherited(&DenseOptions::bias_regularizer);
  bool trainable = detail::inherited(&DenseOptions::trainable, true);
  std::string name{};
  Reuse reuse = detail::inherited(&DenseOptions::reuse, Reuse::no);
};

/// The keyword arguments of `dropout`.
struct DropoutOptions {
  static constexpr bool has_scoped_defaults = true;
  /// The probability of dropping an element.
  Hyperparameter rate = detail::inherited(&DropoutOptions::rate, 0.5);
  /// The shape of the mask, which is broadcast to the input; `None` stands for the input's own size.
  Shape noise_shape = detail::inherited(&DropoutOptions::noise_shape, Shape::unknown());
  Seed seed = detail::inherited(&DropoutOptions::seed);
  /// Whether to drop anything. If it is not stated, here or in an ArgScope, the layer does nothing and warns of that.
  Training training = detail::inherited(&DropoutOptions::training);
  std::string name{};
};

/// The keyword arguments of `embedding`.
struct EmbeddingOptions {
  static constexpr bool has_scoped_defaults = true;
  /// By default uniform in ±0.05.
  Initializer initializer = detail::inherited(&EmbeddingOptions::initializer);
  Regularizer regularizer = detail::inherited(&EmbeddingOptions::regularizer);
  bool trainable = detail::inherited(&EmbeddingOptions::trainable, true);
  std::string name{};
  Reuse reuse = detail::inherited(&EmbeddingOptions::reuse, Reuse::no);
};

}  // namespace layers

namespace detail {

struct Flatten {
  Shape operator()(const Shapes& inputs) const;
};

template <Dim Units, Dim... Dims>
inline constexpr Shape dense_shape =
    static_shape<Dims...>.rank() < 2 ? Shape::unknown() : static_shape<Dims...>.with(-1, Units);

template <class T>
Tensor<T> dense_layer(const Tensor<T>& inputs, Dim units, const layers::DenseOptions& options, Location where);

template <class T>
Tensor<T> dropout_layer(const Tensor<T>& inputs, const Hyperparameter& rate, const layers::DropoutOptions& options,
                        Location where);

}  // namespace detail

namespace layers {

/// `activation(matmul(inputs, kernel) + bias)` along the last axis, which gets the size `units`.
template <Floating T, Dim... Dims>
Tensor<T> dense(Tensor<T, Dims...> inputs, Dim units, const DenseOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::dense_layer<T>>(inputs, units, options, where);
}

/// `dense` that keeps the static shape, as in `dense<128>(x)`.
template <Dim Units, Floating T, Dim... Dims>
auto dense(Tensor<T, Dims...> inputs, const DenseOptions& options = {}, Location where = {}) {
  return detail::TensorOf<T, detail::dense_shape<Units, Dims...>>(dense(Tensor<T>(inputs), Units, options, where),
                                                                  where);
}

/// Keeps the first axis, and joins all others into one.
template <Storable T, Dim... Dims> Tensor<T> flatten(Tensor<T, Dims...> inputs, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::add_reshape("Reshape", {detail::edge_of(inputs)}, detail::Flatten{}, name.value_or("flatten")));
}

/// While training, sets each element to zero with probability `rate` and scales up the rest; otherwise does nothing.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> inputs, const DropoutOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::dropout_layer<T>>(inputs, options.rate, options, where);
}

/// `dropout` with a positional rate, a number or a scalar tensor, which takes the place of `options.rate`.
template <Floating T, Dim... Dims, std::convertible_to<Hyperparameter> Rate>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> inputs, const Rate& rate, const DropoutOptions& options = {},
                           Location where = {}) {
  return detail::built_in<&detail::dropout_layer<T>>(inputs, rate, options, where);
}

/// For each id, a learned vector of `embedding_size`. Optimizers update only the rows that a step looks up.
template <Floating T = float, Index Id, Dim... Dims>
Tensor<T> embedding(Tensor<Id, Dims...> ids, Dim vocabulary_size, Dim embedding_size,
                    const EmbeddingOptions& options = {}, Location where = {}) {
  const detail::LayerScope scope(ids, "embedding", options.name, options.reuse, where);
  const Shape shape{scope.positive(vocabulary_size, "vocabulary_size"),
                    scope.positive(embedding_size, "embedding_size")};
  const Initializer initializer = options.initializer ? options.initializer : random_uniform_initializer({-0.05, 0.05});
  return gather(get_variable<T>("embeddings", shape, initializer, {options.trainable, options.regularizer}), ids);
}

}  // namespace layers
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/layers/core.ipp"
#endif
