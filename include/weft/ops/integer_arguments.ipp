#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "weft/ops/cast.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/integer_arguments.hpp"

namespace weft::detail {

WEFT_INLINE KnownInteger IntegerArgument::known() const {
  if (tensor == nullptr) return {number};
  if (tensor->shape.rank() > 0)
    fail_in(*tensor->node->graph, "'", tensor->name(), "' must be a scalar, but has shape ", tensor->shape);
  const std::optional<PartialIntegers> found = KnownIntegers().of(tensor);
  return found ? found->front() : KnownInteger{};
}

WEFT_INLINE Edge IntegerArgument::edge(GraphStore& graph) const {
  return tensor != nullptr ? tensor : add_constant<std::int64_t>(graph, number, {});
}

WEFT_INLINE IntegerArguments::IntegerArguments(const Shape& sizes) : items_(sizes.begin(), sizes.end()) {
  if (!sizes.has_rank()) fail("a shape of unknown rank lists no sizes");
}

WEFT_INLINE GraphStore& IntegerArguments::graph() const {
  for (const IntegerArgument& item : items_) {
    if (item.tensor != nullptr) return *item.tensor->node->graph;
  }
  return vector_ != nullptr ? *vector_->node->graph : default_store();
}

WEFT_INLINE std::optional<PartialIntegers> IntegerArguments::known() const {
  if (vector_ != nullptr) {
    if (!vector_->shape.is_compatible_with({None}))
      fail_in(graph(), "'", vector_->name(), "' must be a vector, but has shape ", vector_->shape);
    return KnownIntegers().of(vector_);
  }
  PartialIntegers all;
  for (const IntegerArgument& item : items_) all.push_back(item.known());
  return all;
}

WEFT_INLINE std::optional<IntegerList> IntegerArguments::numbers() const {
  const std::optional<PartialIntegers> partial = known();
  if (!partial) return std::nullopt;
  IntegerList all;
  for (const KnownInteger& each : *partial) {
    if (!each.value) return std::nullopt;
    all.push_back(*each.value);
  }
  return all;
}

WEFT_INLINE Edge IntegerArguments::edge(GraphStore& graph) const {
  if (vector_ != nullptr) return vector_;
  if (std::all_of(items_.begin(), items_.end(), [](const IntegerArgument& item) { return item.tensor == nullptr; })) {
    std::vector<std::int64_t> plain;
    plain.reserve(items_.size());
    for (const IntegerArgument& item : items_) plain.push_back(item.number);
    return add_constant<std::int64_t>(graph, plain, {});
  }
  Edges scalars;
  for (const IntegerArgument& item : items_) {
    const Edge scalar = item.edge(graph);
    scalars.push_back(scalar->dtype == DType::int32 ? add_cast<std::int64_t, std::int32_t>(scalar, {}) : scalar);
  }
  const Edge packed = add_join(std::move(scalars), {0, true});
  refine_shape(packed, {items_.size()}, site_of(graph, {}));
  return packed;
}

}  // namespace weft::detail
