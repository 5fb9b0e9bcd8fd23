#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph/walk.hpp"
#include "weft/graph_def/describe.hpp"
#include "weft/ops/strided_view.hpp"

namespace weft::detail {

/// The elements of an integer tensor, of which only a run may know some.
using PartialIntegers = std::vector<std::optional<Dim>>;

/// Works out small integer tensors before a run, from constants and static shapes. TensorFlow passes sizes and axes
/// as tensors, where weft's ops need numbers.
class KnownIntegers {
 public:
  /// Nothing if not even the number of elements is known. What goes into the answer can no longer be fed.
  std::optional<PartialIntegers> of(Edge edge) {
    if (!is_small(edge)) return std::nullopt;
    const Nodes nodes = ancestors({edge->node}, [this](const Node& node, Nodes& next) {
      for (std::size_t i = 0; !known_.contains(&node) && i < node.inputs.size(); ++i) {
        if (node.op->use(i) == Use::value && is_small(node.inputs[i]) && passes_values(node))
          next.push_back(node.inputs[i]->node);
      }
    });
    for (const Node* node : nodes) {
      if (known_.contains(node) || node->outputs.size() != 1) continue;
      PartialIntegers values = evaluate(*node);
      const bool fits = std::all_of(values.begin(), values.end(), [&](const auto& value) {
        return node->output()->dtype == DType::int64 || std::in_range<std::int32_t>(value.value_or(0));
      });
      if (!fits || values.size() != count_of(node->output()->shape)) continue;
      if (std::count(values.begin(), values.end(), std::nullopt) != std::ssize(values))
        node->output()->feedable = false;
      known_.emplace(node, std::move(values));
    }
    for (const Node* node : nodes) known_.try_emplace(node);
    return values_of(edge);
  }

 private:
  static constexpr Dim most_elements = 1024;

  static bool is_small(Edge edge) {
    return (edge->dtype == DType::int32 || edge->dtype == DType::int64) && edge->shape.is_fully_defined() &&
           edge->shape.num_elements() <= most_elements;
  }

  static bool is_one_of(const Node& node, std::initializer_list<std::string_view> types) {
    return std::find(types.begin(), types.end(), node.op->type) != types.end();
  }
  static bool keeps_values(const Node& node) {
    return is_one_of(node, {"Identity", "StopGradient", "Cast", "Reshape", "ExpandDims", "Squeeze", "EnsureShape"});
  }
  static bool is_arithmetic(const Node& node) { return is_one_of(node, {"AddV2", "Sub", "Mul", "FloorDiv"}); }
  static bool passes_values(const Node& node) {
    return keeps_values(node) || is_arithmetic(node) ||
           is_one_of(node, {"Pack", "ConcatV2", "Slice", "StridedSlice", "Prod", "Range", "Unpack"});
  }

  PartialIntegers values_of(Edge edge) const {
    if (!is_small(edge)) return {};
    const Node& node = *edge->node;
    if (node.op->type == "Unpack" && edge->shape.rank() == 0 && is_small(node.inputs[0])) {
      const std::optional<Dim> value = values_of(node.inputs[0]).at(static_cast<std::size_t>(edge->index));
      if (value) edge->feedable = false;
      return {value};
    }
    const auto found = known_.find(&node);
    return found == known_.end() || found->second.empty() ? PartialIntegers(count_of(edge->shape)) : found->second;
  }

  PartialIntegers evaluate(const Node& node) const {
    PartialIntegers result;
    const std::string& type = node.op->type;
    if (as_constant(node) != nullptr) {
      for (const Dim value : value_of_constant(node).as<Dim>()) result.emplace_back(value);
    } else if (is_one_of(node, {"Shape", "Size", "Rank"}) && node.op->use(0) == Use::shape) {
      const Shape& shape = node.inputs[0]->shape;
      const auto add = [&](Dim size) { result.push_back(size == None ? std::nullopt : std::optional(size)); };
      type == "Shape" ? void(std::for_each(shape.begin(), shape.end(), add))
                      : add(type == "Size" ? shape.num_elements() : shape.rank());
    } else if (passes_values(node) && !node.inputs.empty()) {
      result = keeps_values(node) ? values_of(node.inputs[0]) : combine(node);
    }
    return result;
  }

  PartialIntegers combine(const Node& node) const {
    const Shape& shape = node.output()->shape;
    PartialIntegers first = values_of(node.inputs[0]);
    if (shape.rank() > 1 || node.inputs[0]->shape.rank() > 1 || !is_small(node.inputs[0])) return {};
    PartialIntegers result;
    if (const auto* slice = dynamic_cast<const ReadView*>(node.op.get())) {
      StridedView view = slice->view_of(node.inputs[0]->shape);
      for (Dim i = 0; i < shape.num_elements(); ++i)
        result.push_back(first.at(static_cast<std::size_t>(view.layout.offset + i * view.layout.stride(0))));
    } else if (is_one_of(node, {"Pack", "ConcatV2"})) {
      for (const Edge part : node.inputs) {
        for (const auto value : values_of(part)) result.push_back(value);
      }
    } else if (node.op->type == "Prod") {
      if (first.size() == count_of(shape)) return first;
      result.emplace_back(1);
      for (const auto value : first) result[0] = arithmetic("Mul", result[0], value);
    } else if (node.op->type == "Range" && node.inputs.size() == 3) {
      const PartialIntegers delta = values_of(node.inputs[2]);
      for (Dim i = 0; i < shape.num_elements() && first.size() == 1 && delta.size() == 1; ++i)
        result.push_back(arithmetic("AddV2", first[0], arithmetic("Mul", i, delta[0])));
    } else if (is_arithmetic(node) && node.inputs.size() == 2) {
      const PartialIntegers second = values_of(node.inputs[1]);
      for (std::size_t i = 0; i < count_of(shape) && !first.empty() && !second.empty(); ++i)
        result.push_back(arithmetic(node.op->type, first[i % first.size()], second[i % second.size()]));
    }
    return result;
  }

  static std::optional<Dim> arithmetic(std::string_view type, std::optional<Dim> a, std::optional<Dim> b) {
    if (!a || !b) return std::nullopt;
    if (type == "FloorDiv") return *a >= 0 && *b > 0 ? std::optional(*a / *b) : std::nullopt;
    Dim result = 0;
    const bool overflows = type == "Mul"   ? __builtin_mul_overflow(*a, *b, &result)
                           : type == "Sub" ? __builtin_sub_overflow(*a, *b, &result)
                                           : __builtin_add_overflow(*a, *b, &result);
    return overflows ? std::nullopt : std::optional(result);
  }

  /// Empty for a node of which nothing is known.
  std::unordered_map<const Node*, PartialIntegers> known_;
};

}  // namespace weft::detail
