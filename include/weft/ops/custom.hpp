#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph/broadcasting.hpp"
#include "weft/ops/custom_signature.hpp"
#include "weft/ops/reshape.hpp"

namespace weft {

namespace detail {
class CustomNode;
}  // namespace detail

/// What the gradient rule of a custom op sees: its inputs, its outputs and `grad_<output>` by name, and its attributes.
struct CustomGradientContext : NamedTensors {
  /// An attribute's value, as `ComputeContext::attribute` gives it.
  template <class T> T attribute(std::string_view name) const {
    return detail::attribute_value<T>(to_abi(attributes[detail::position_named(attributes, name, "attribute")]));
  }

  std::vector<Attribute> attributes;
};

/// A general op of your own, which adds a node each time it is called.
class CustomOp {
 public:
  /// Gives a gradient, or `std::nullopt`, for each input in order.
  using GradientRule = std::function<Gradients(const CustomGradientContext&)>;

  /// Checks `definition`, and makes an op of it.
  explicit CustomOp(OpDefinition definition, Location where = {});

  /// The op's name, arguments and functions.
  const OpDefinition& definition() const { return (*library_)[position_]; }

  /// This op with a gradient rule written in other ops, in place of any that it has.
  [[nodiscard]] CustomOp with_gradient(GradientRule rule) const;

  /// Adds a node, as in `op({{"x", x}}, {{"limit", 0.5}})`, and gives its outputs.
  NamedTensors operator()(const std::vector<NamedTensor>& inputs, const std::vector<Attribute>& attributes = {},
                          Name name = {}) const;

 private:
  friend class OpLibrary;
  friend class detail::CustomNode;
  using Library = std::shared_ptr<const std::vector<OpDefinition>>;

  CustomOp(Library library, std::size_t position) : library_(std::move(library)), position_(position) {}

  static Library checked(std::vector<OpDefinition> ops, Location where);

  Library library_;
  std::size_t position_;
  GradientRule rule_;
};

/// Custom ops that can name each other as gradients: a program's own, or those that `load_op_library` found.
class OpLibrary {
 public:
  /// Checks `ops`, whose gradients may name each other.
  explicit OpLibrary(std::vector<OpDefinition> ops, Location where = {});

  /// The op of a name.
  CustomOp op(std::string_view name, Location where = {}) const;

  /// All of its ops.
  const std::vector<OpDefinition>& definitions() const { return *ops_; }

 private:
  CustomOp::Library ops_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/custom.ipp"
#endif
