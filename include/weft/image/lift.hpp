#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/operand.hpp"
#include "weft/io/arrays/elements.hpp"
#include "weft/session/run.hpp"

// A function on images is written once, on arrays. `lift` calls it if it is given arrays, and makes it a node of the
// graph if it is given a tensor. The function is a struct of attributes with these members:
//   type                      the op's type;
//   shape(inputs)             the shape rule, which also checks the arguments, for arrays as for tensors;
//   operator()(elements...)   the result, an array or a string, from each operand's `Elements`;
//   gradient(backward, zero)  optional, and compiled only if the result and the first operand are floating;
//   traits()                  optional.
namespace weft::detail {

/// What the image functions take: an array or a tensor of numbers, whose last axes are height, width and channels.
template <class X>
concept ImageLike =
    (TensorLike<X> || XExpression<X>) && Number<typename X::value_type> && !std::same_as<typename X::value_type, bool>;

/// The gradient of a function that is linear in its first input, and its own transpose.
struct SelfAdjoint {
  template <class T> void operator()(Backward& backward, T /*zero*/) const {
    Edges inputs = backward.node().inputs;
    inputs[0] = backward.upstream_edge();
    backward.give(0, add_node(backward.node().op, inputs, {}).output());
  }
};

template <class T> void store_result(const xt::xarray<T>& result, const Frame& frame, bool dynamic) {
  copy_bytes(dynamic ? frame.allocate<T>(0, result.shape()) : frame.output<T>(), result.data(),
             result.size() * sizeof(T));
}

inline void store_result(std::string result, const Frame& frame, bool /*dynamic*/) {
  *frame.output<Text>() = frame.run.keep(std::move(result));
}

template <class Function> OpTraits lifted_traits() {
  OpTraits traits;
  if constexpr (requires { Function::traits(); }) traits = Function::traits();
  traits.fallible = true;
  return traits;
}

/// The op of a function whose result has elements of type `T`, and whose operands have `First` and `Rest`.
template <class Function, class T, class First, class... Rest> class Lifted final : public OpWith<Function> {
 public:
  explicit Lifted(const Function& function)
      : OpWith<Function>(function, function.type, {dtype_of<T>}, lifted_traits<Function>()) {}

  Shapes infer(const Shapes& inputs) const override { return {this->attrs.shape(inputs)}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, shapes = binding.inputs](const Frame& frame) {
      compute<First, Rest...>(frame, shapes, std::index_sequence_for<First, Rest...>{});
    }};
  }
  void gradient(Backward& backward) const override {
    if constexpr (Floating<T> && Floating<First> && requires { this->attrs.gradient(backward, T{}); })
      this->attrs.gradient(backward, T{});
    for (std::size_t i = 0; i < backward.results().size(); ++i) {
      if (backward.wants(i) && backward.results()[i] == nullptr)
        fail<UnimplementedError>("there is no gradient for input ", i, "; use stop_gradient to treat it as constant");
    }
  }

 private:
  template <class... Ts, std::size_t... I>
  void compute(const Frame& frame, const Shapes& shapes, std::index_sequence<I...> /*inputs*/) const {
    // An input that lends only its shape has no memory.
    auto result = this->attrs(Elements<Ts>(this->use(I) == Use::shape ? nullptr : frame.input<Ts>(I), shapes[I])...);
    store_result(std::move(result), frame, this->traits.dynamic);
  }
};

/// An operand's elements as a kernel sees them.
template <class X> using InKernel = std::conditional_t<String<ElementOf<X>>, Text, ElementOf<X>>;

template <class Function, class... Xs> auto lift(const Function& function, Name name, const Xs&... operands) {
  if constexpr ((TensorLike<Xs> || ...)) {
    using Result = std::invoke_result_t<Function, Elements<InKernel<Xs>>...>;
    using T = std::conditional_t<String<Result>, Result, typename Result::value_type>;
    GraphStore& graph = graph_among(name.location(), operands...);
    return add_op<Tensor<T>>(make_op<Lifted<Function, T, InKernel<Xs>...>>(function),
                             {to_edge<ElementOf<Xs>>(graph, operands, name.location())...}, name);
  } else {
    try {
      function.shape({shape_of(operands)...});
      return function(Elements(operands)...);
    } catch (Error& error) {
      error.add_context(concat(function.type, ": "), concat(" (at ", name.location(), ")"));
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
