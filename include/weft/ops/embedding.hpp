#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "weft/ops/clip.hpp"
#include "weft/ops/gather.hpp"

namespace weft::detail {

/// A matrix with a row for each embedding in the first input, which were looked up in the second.
struct EmbeddingRows {
  Shape operator()(const Shapes& inputs) const {
    const Dim width = sub_shape(inputs[1], 1, inputs[1].rank()).num_elements();
    const Dim count = inputs[0].num_elements();
    return {width == None || count == None ? None : width == 0 ? 0 : count / width, width};
  }
};

}  // namespace weft::detail

namespace weft::nn {

/// The keyword arguments of `embedding_lookup`.
struct EmbeddingLookupOptions {
  /// If given, each row that is looked up is clipped to this Euclidean norm.
  std::optional<double> max_norm{};
  std::string name{};
};

/// The rows of `params` at `ids`. An optimizer gets their gradient as rows, without a dense copy of the table.
template <Floating T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> embedding_lookup(Tensor<T, Dims...> params, const Ids& ids, const EmbeddingLookupOptions& options = {},
                           Location where = {}) {
  const detail::OpScope scope(detail::edge_of(params), Name(options.name, where).value_or("embedding_lookup"));
  const Tensor<T> found = gather(params, ids, {}, where);
  if (!options.max_norm) return identity(found, scope.result());

  const auto rows = detail::Handles::wrap<Tensor<T>>(
      detail::add_reshape("Reshape", {detail::edge_of(found), detail::edge_of(params)}, detail::EmbeddingRows{}));
  const detail::Edge clipped = detail::edge_of(clip_by_norm(rows, *options.max_norm, {.axes = 1}));
  return identity(detail::Handles::wrap<Tensor<T>>(detail::reshape_like(clipped, detail::edge_of(found))),
                  scope.result());
}

}  // namespace weft::nn
