#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/operand.hpp"
#include "weft/io/arrays/elements.hpp"
#include "weft/session/run.hpp"

// A function on images is written once, on arrays. `lift` calls it if it is given arrays, and makes it a node of the
// graph if it is given a tensor.
namespace weft::detail {

/// What the image functions take: an array or a tensor of numbers, whose last axes are height, width and channels.
template <class X>
concept ImageLike =
    (TensorLike<X> || XExpression<X>) && Number<typename X::value_type> && !std::same_as<typename X::value_type, bool>;

using ShapeRule = std::function<Shape(const Shapes&)>;

/// What the graph has to know of a function on arrays.
struct Signature {
  const char* type;
  /// It also checks the arguments, for arrays as for tensors.
  ShapeRule shape;
  OpTraits traits{};
};

/// The gradient of a function that has none.
struct NotDifferentiable {
  template <class T> void operator()(Backward& /*backward*/, T /*zero*/) const {}
};

/// The gradient of a function that is linear in its first input, and its own transpose.
struct SelfAdjoint {
  template <class T> void operator()(Backward& backward, T /*zero*/) const {
    Edges inputs = backward.node().inputs;
    inputs[0] = backward.upstream_edge();
    backward.give(0, add_node(backward.node().op, inputs, {}).output());
  }
};

class Lifted final : public Op {
 public:
  using Compute = std::function<void(const Frame&, const Shapes&, const Op&)>;

  Lifted(Signature signature, DType dtype, Compute compute, std::function<void(Backward&)> gradient)
      : Op(signature.type, {dtype}, fallible(std::move(signature.traits))),
        shape_(std::move(signature.shape)),
        compute_(std::move(compute)),
        gradient_(std::move(gradient)) {}

  Shapes infer(const Shapes& inputs) const override { return {shape_(inputs)}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, shapes = binding.inputs](const Frame& frame) { compute_(frame, shapes, *this); }};
  }
  void gradient(Backward& backward) const override {
    if (gradient_) gradient_(backward);
    for (std::size_t i = 0; i < backward.results().size(); ++i) {
      if (backward.wants(i) && backward.results()[i] == nullptr)
        fail<UnimplementedError>("there is no gradient for input ", i, "; use stop_gradient to treat it as constant");
    }
  }

 private:
  static OpTraits fallible(OpTraits traits) {
    traits.fallible = true;
    return traits;
  }

  ShapeRule shape_;
  Compute compute_;
  std::function<void(Backward&)> gradient_;
};

template <class T> void store_result(const xt::xarray<T>& result, const Frame& frame, bool dynamic) {
  copy_bytes(dynamic ? frame.allocate<T>(0, result.shape()) : frame.output<T>(), result.data(),
             result.size() * sizeof(T));
}

inline void store_result(std::string result, const Frame& frame, bool /*dynamic*/) {
  *frame.output<Text>() = frame.run.keep(std::move(result));
}

/// An operand's elements as a kernel sees them.
template <class X> using InKernel = std::conditional_t<String<ElementOf<X>>, Text, ElementOf<X>>;

template <class... Ts, class Function, std::size_t... I>
Lifted::Compute call_in_kernel(Function function, std::index_sequence<I...> /*inputs*/) {
  return [function](const Frame& frame, const Shapes& shapes, const Op& op) {
    // An input that lends only its shape has no memory.
    auto result = function(Elements<Ts>(op.use(I) == Use::shape ? nullptr : frame.input<Ts>(I), shapes[I])...);
    store_result(std::move(result), frame, op.traits.dynamic);
  };
}

/// `function` takes each operand's `Elements` and gives an array or a string. `gradient` takes a `Backward` and a zero
/// of the result's dtype, and is compiled only if that and the first operand are floating tensors.
template <class Function, class Gradient, class X, class... Rest>
auto lift(Signature signature, Function function, [[maybe_unused]] Gradient gradient, Name name, const X& first,
          const Rest&... rest) {
  if constexpr (TensorLike<X> || (TensorLike<Rest> || ...)) {
    using Result = std::invoke_result_t<Function, Elements<InKernel<X>>, Elements<InKernel<Rest>>...>;
    using T = std::conditional_t<String<Result>, Result, typename Result::value_type>;
    std::function<void(Backward&)> rule;
    if constexpr (Floating<T> && Floating<ElementOf<X>>) rule = [gradient](Backward& b) { gradient(b, T{}); };
    auto compute = call_in_kernel<InKernel<X>, InKernel<Rest>...>(function, std::index_sequence_for<X, Rest...>{});
    GraphStore& graph = graph_among(name.location(), first, rest...);
    return add_op<Tensor<T>>(make_op<Lifted>(std::move(signature), dtype_of<T>, std::move(compute), std::move(rule)),
                             {to_edge<ElementOf<X>>(graph, first, name.location()),
                              to_edge<ElementOf<Rest>>(graph, rest, name.location())...},
                             name);
  } else {
    try {
      signature.shape({shape_of(first), shape_of(rest)...});
      return function(Elements(first), Elements(rest)...);
    } catch (Error& error) {
      error.add_context(concat(signature.type, ": "), concat(" (at ", name.location(), ")"));
      throw;
    }
  }
}

/// A shape that must end in height, width and channels.
inline Shape image_shape(const Shape& shape) {
  if (shape.has_rank() && shape.rank() < 3)
    fail("an image must be [height, width, channels], or a batch of such, but has shape ", shape);
  return shape;
}

inline Shape with_sides(const Shape& images, Dim height, Dim width) { return images.with(-3, height).with(-2, width); }

/// The rule of a function that keeps the shape of its images, and whose other operands are single numbers.
inline Shape same_images(const Shapes& inputs) {
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    if (!inputs[i].is_compatible_with({})) fail("operand ", i, " must be one number, but has shape ", inputs[i]);
  }
  return image_shape(inputs[0]);
}

}  // namespace weft::detail
