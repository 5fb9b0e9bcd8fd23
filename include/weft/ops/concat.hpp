#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/ops/arguments.hpp"
#include "weft/ops/described.hpp"

// Joining tensors along an axis, and cutting them apart: each is the other's gradient.
namespace weft {
namespace detail {

/// The axis of the whole along which parts meet. Stacked parts do not have it themselves.
struct Seam {
  Dim axis;
  bool is_stacked;

  Shape whole_of(const Shapes& parts) const {
    Shape whole = Shape::unknown();
    Dim length = 0;
    for (const Shape& given : parts) {
      const Shape part = is_stacked ? with_new_axis(given, axis, 1) : given;
      const int at = part.has_rank() ? normalize_axis(axis, part) : 0;
      if (!whole.is_compatible_with(part.with(at, None))) {
        fail("cannot join shapes ", comma_separated(parts), " along axis ", axis);
      }
      whole = whole.merge_with(part.with(at, None));
      length = size_sum(length, is_stacked ? 1 : part[at]);
    }
    return whole.has_rank() ? whole.with(normalize_axis(axis, whole), length) : whole;
  }

  /// For each part, its copy into the whole or out of it.
  std::vector<StridedCopy> copies(const Shapes& parts, const Shape& whole, bool joins, const Binding& binding) const {
    const int at = normalize_axis(axis, whole);
    const std::size_t item = size_of(binding.node.outputs[0].dtype);
    std::vector<StridedCopy> all;
    ItemLayout within = ItemLayout::dense(whole);
    for (const Shape& part : parts) {
      const Shape block = is_stacked ? whole.with(at, 1) : part;
      const ItemLayout alone = ItemLayout::dense(block);
      all.emplace_back(block, joins ? alone : within, joins ? within : alone, item, binding.threads());
      within.offset += block[at] * within.stride(at);
    }
    return all;
  }
};

inline Edge add_join(Edges parts, Seam seam, Name name = {});

/// Cuts its first input into parts whose shapes a rule derives from those of all inputs.
class Split final : public Op, public Described {
 public:
  using Rule = std::function<Shapes(const Shapes&)>;

  Split(const char* op_type, DType dtype, std::size_t parts, std::size_t inputs, Seam seam, Rule rule)
      : Op(op_type, std::vector<DType>(parts, dtype), {.uses = uses_of(inputs)}), seam_(seam), rule_(std::move(rule)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shapes parts = rule_(inputs);
    if (!parts.empty() && !seam_.whole_of(parts).is_compatible_with(inputs[0])) {
      fail("cannot cut shape ", inputs[0], " along axis ", seam_.axis, " into ", comma_separated(parts));
    }
    return parts;
  }
  Kernel lower(const Binding& binding) const override {
    if (binding.outputs.empty()) return Nothing{};
    return Call{[copies = seam_.copies(binding.outputs, binding.inputs[0], false, binding)](const Frame& frame) {
      for (std::size_t i = 0; i < copies.size(); ++i) {
        copies[i].run(frame.input<std::byte>(0), frame.output<std::byte>(i), frame.pool);
      }
    }};
  }
  void gradient(Backward& backward) const override {
    Edges parts;
    for (std::size_t i = 0; i < dtypes.size(); ++i) {
      const Edge g = backward.upstream_edge(i);
      parts.push_back(g != nullptr ? g : full_like(backward.node().output(i), 0));
    }
    backward.give(0, add_join(std::move(parts), seam_));
  }

  Settings settings() const override { return {{"axis", seam_.axis}}; }

 private:
  static std::vector<Use> uses_of(std::size_t inputs) {
    std::vector<Use> uses{Use::value};
    uses.resize(inputs, Use::shape);
    return uses;
  }

  Seam seam_;
  Rule rule_;
};

inline Edges add_split(const char* type, Edges inputs, Dim parts, Seam seam, Split::Rule rule, Name name = {}) {
  constexpr Dim most_parts = Dim{1} << 24U;
  if (parts < 0 || parts > most_parts) fail("cannot cut a tensor into ", parts, " parts (at ", name.location(), ")");
  OpPtr op =
      make_op<Split>(type, inputs[0]->dtype, static_cast<std::size_t>(parts), inputs.size(), seam, std::move(rule));
  Edges outputs;
  for (const Output& output : add_node(std::move(op), std::move(inputs), name).outputs) outputs.push_back(&output);
  return outputs;
}

class Join final : public Op, public Described {
 public:
  Join(DType dtype, Seam seam) : Op(seam.is_stacked ? "Pack" : "ConcatV2", {dtype}), seam_(seam) {}

  Shapes infer(const Shapes& inputs) const override { return {seam_.whole_of(inputs)}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[copies = seam_.copies(binding.inputs, binding.outputs[0], true, binding)](const Frame& frame) {
      for (std::size_t i = 0; i < copies.size(); ++i) {
        copies[i].run(frame.input<std::byte>(i), frame.output<std::byte>(), frame.pool);
      }
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& parts = backward.node().inputs;
    Edges inputs{backward.upstream_edge()};
    inputs.insert(inputs.end(), parts.begin(), parts.end());
    const auto rule = [](const Shapes& shapes) { return Shapes(shapes.begin() + 1, shapes.end()); };
    const Edges gradients = add_split("SplitLike", std::move(inputs), std::ssize(parts), seam_, rule);
    for (std::size_t i = 0; i < parts.size(); ++i) backward.give(i, gradients[i]);
  }

  Settings settings() const override { return {{"axis", seam_.axis}}; }

 private:
  Seam seam_;
};

inline Edge add_join(Edges parts, Seam seam, Name name) {
  OpPtr op = make_op<Join>(parts[0]->dtype, seam);
  return add_node(std::move(op), std::move(parts), name).output();
}

}  // namespace detail

/// Joins tensors along an axis; their other axes must agree.
template <TensorLike X> Tensor<detail::ValueOf<X>> concat(const std::vector<X>& values, Dim axis, Name name = {}) {
  name = name.value_or("concat");
  return detail::Handles::wrap<Tensor<detail::ValueOf<X>>>(
      detail::add_join(detail::listed_edges(values, name), {axis, false}, name));
}

/// Joins tensors of one shape along a new axis.
template <TensorLike X> Tensor<detail::ValueOf<X>> stack(const std::vector<X>& values, Dim axis = 0, Name name = {}) {
  name = name.value_or("stack");
  return detail::Handles::wrap<Tensor<detail::ValueOf<X>>>(
      detail::add_join(detail::listed_edges(values, name), {axis, true}, name));
}

#define WEFT_BRACED_JOINS(Type)                                                               \
  /** Joins the tensors in braces along an axis that they have. */                            \
  template <std::same_as<Type> T = Type>                                                      \
  Tensor<T> concat(std::initializer_list<Tensor<Type>> values, Dim axis, Name name = {}) {    \
    return weft::concat(std::vector<Tensor<T>>(values), axis, name);                          \
  }                                                                                           \
  /** Joins the tensors in braces along a new axis. */                                        \
  template <std::same_as<Type> T = Type>                                                      \
  Tensor<T> stack(std::initializer_list<Tensor<Type>> values, Dim axis = 0, Name name = {}) { \
    return weft::stack(std::vector<Tensor<T>>(values), axis, name);                           \
  }
WEFT_FOR_ELEMENTS(WEFT_BRACED_JOINS)
WEFT_BRACED_JOINS(std::string)
#undef WEFT_BRACED_JOINS

}  // namespace weft
