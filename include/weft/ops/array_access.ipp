#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "weft/backend/array_value.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/constant.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/array_access.hpp"
#include "weft/ops/index_input.hpp"

namespace weft::detail {

/// `size()` is an int32.
inline constexpr Dim most_array_elements = std::numeric_limits<std::int32_t>::max();

/// A kernel's input of places.
class PlacesInput {
 public:
  PlacesInput(Places places, const Binding& binding, std::size_t input)
      : are_lengths(places == Places::lengths),
        shape(binding.inputs[input]),
        count(count_of(shape)),
        numbers_(binding, input) {}

  Dim index(const Frame& frame, std::size_t k) const {
    return are_lengths ? static_cast<Dim>(k) : numbers_.at(frame, k);
  }

  Dim total_length(const Frame& frame) const {
    Dim total = 0;
    for (std::size_t k = 0; k < count; ++k) {
      const Dim length = numbers_.at(frame, k);
      if (length < 0 || length > std::numeric_limits<Dim>::max() - total) fail("lengths[", k, "] is ", length);
      total += length;
    }
    return total;
  }

  /// Calls `visit(index, shape, offset, bytes)` for each piece of a tensor of shape `whole`.
  template <class Visit>
  void for_each_piece(const Frame& frame, const Shape& whole, DType dtype, const Visit& visit) const {
    if (are_lengths && total_length(frame) != whole[0])
      fail("the lengths add up to ", total_length(frame), ", but the tensor has shape ", whole);
    Shape piece = are_lengths ? whole : sub_shape(whole, shape.rank(), whole.rank());
    std::size_t offset = 0;
    for (std::size_t k = 0; k < count; ++k) {
      if (are_lengths) piece = whole.with(0, numbers_.at(frame, k));
      const std::size_t bytes = count_of(piece) * size_of(dtype);
      visit(index(frame, k), piece, offset, bytes);
      offset += bytes;
    }
  }

  const bool are_lengths;
  const Shape shape;
  const std::size_t count;

 private:
  IndexInput numbers_;
};

/// Throws unless a tensor of shape `whole` can be cut at places of that shape.
inline void check_places(Places kind, const Shape& places, const Shape& whole) {
  if (!whole.has_rank() || !places.has_rank()) return;
  if (whole.rank() < places.rank()) fail("a tensor of shape ", whole, " has no axis to cut into elements");
  if (kind == Places::indices && !sub_shape(whole, 0, places.rank()).is_compatible_with(places))
    fail("there are ", places[0], " indices for a tensor of shape ", whole);
}

inline const ArrayValue& array_input(const Frame& frame) { return array_in(*frame.input<Variant>(0)); }

inline void require_one_array(const Shape& shape) {
  if (!shape.is_compatible_with({})) fail("a TensorArray cannot be stacked or sliced by scan or map_fn");
}

inline void require_index(Dim index, Dim size) {
  if (index < 0 || index >= size) fail("index ", index, " is not in [0, ", size, ")");
}

/// The shape of an element. One that has not been written is zeros, if the graph or the array knows their shape.
inline Shape shape_of_element(const ArrayValue& array, Dim index, const Shape& declared) {
  require_index(index, array.size);
  if (const ArrayElement* element = array.find(index)) return *element->shape;
  const Shape shape = declared.merge_with(*array.element_shape);
  if (!shape.is_fully_defined())
    fail("element ", index, " has not been written; to read it as zeros, give the TensorArray an element_shape");
  return shape;
}

/// Copies a kernel's input to memory that lasts, and calls `put(index, element)` for each of its pieces.
template <class Put>
void cut_into_elements(const Frame& frame, std::size_t input, const Shape& whole, const PlacesInput& places,
                       ArrayEditor& editor, const Put& put) {
  const DType dtype = editor.array().dtype;
  std::byte* const data = editor.allocate(count_of(whole) * size_of(dtype));
  copy_bytes(data, frame.input<void>(input), count_of(whole) * size_of(dtype));
  const Shape* shape = editor.array().element_shape;
  places.for_each_piece(frame, whole, dtype, [&](Dim index, const Shape& piece, std::size_t offset, std::size_t) {
    if (piece != *shape) shape = editor.make(piece);
    put(index, editor.make(ArrayElement{shape, data + offset}));
  });
}

/// Fills a tensor with an array's elements, and with zeros where it has none.
inline void join_elements(const Frame& frame, const PlacesInput& places, const Shape& whole, DType dtype, void* out) {
  places.for_each_piece(frame, whole, dtype, [&](Dim index, const Shape& piece, std::size_t offset, std::size_t bytes) {
    std::byte* const to = static_cast<std::byte*>(out) + offset;
    const ArrayElement* element = array_input(frame).find(index);
    if (element == nullptr) return static_cast<void>(std::fill_n(to, bytes, std::byte{0}));
    if (*element->shape != piece) fail("element ", index, " has shape ", *element->shape, ", not ", piece);
    copy_bytes(to, element->data, bytes);
  });
}

/// The gradient of both kinds of read.
inline void collect_gradient(Backward& backward, Places places) {
  backward.give(
      0, add_node(op_for(CollectArray{places}), {backward.node().inputs[1], backward.upstream_edge()}, {}).output());
}

inline Edge read_gradient(Edge gradient, Places kind, Edge places, Edge like) {
  return add_node(op_for(ReadArrayGradient{like->dtype, kind}), {gradient, places, like}, {}).output();
}

/// The gradient of the array that a write or an erasure takes.
inline void erase_gradient(Backward& backward, Places places) {
  if (!backward.wants(0)) return;
  backward.give(
      0, add_node(op_for(EraseArray{places}), {backward.upstream_edge(), backward.node().inputs[1]}, {}).output());
}

template <> class OpFor<NewArray> final : public OpWith<NewArray> {
 public:
  explicit OpFor(const NewArray& given) : OpWith(given, "TensorArray", {DType::variant}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({})) fail("the size must be a scalar, but has shape ", inputs[0]);
    return {Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, sizes = IndexInput(binding, 0)](const Frame& frame) {
      const Dim size = sizes.at(frame, 0);
      if (size < 0 || size > most_array_elements) fail("a TensorArray cannot have size ", size);
      const ArrayValue array{attrs.dtype, attrs.dynamic_size, attrs.infer_shape, 0, size, &attrs.element_shape};
      *frame.output<Variant>() = &ArrayEditor(array, frame.arena).array();
    }};
  }
};

template <> class OpFor<ArraySize> final : public OpWith<ArraySize> {
 public:
  explicit OpFor(const ArraySize& given) : OpWith(given, "TensorArraySize", {DType::int32}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_one_array(inputs[0]);
    return {Shape{}};
  }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{
        [](const Frame& frame) { *frame.output<std::int32_t>() = static_cast<std::int32_t>(array_input(frame).size); }};
  }
};

template <> class OpFor<AllPlaces> final : public OpWith<AllPlaces> {
 public:
  explicit OpFor(const AllPlaces& given)
      : OpWith(given, "TensorArrayPlaces", {DType::int64}, {.fallible = true, .dynamic = given.size == None}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_one_array(inputs[0]);
    return {Shape{attrs.size}};
  }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[this](const Frame& frame) {
      const ArrayValue& array = array_input(frame);
      if (!traits.dynamic && array.size != attrs.size)
        fail("a branch or loop replaced a TensorArray of size ", attrs.size, " by one of size ", array.size);
      Dim* const out = traits.dynamic ? frame.allocate<Dim>(0, {array.size}) : frame.output<Dim>();
      for (Dim i = 0; i < array.size; ++i) out[i] = attrs.places == Places::indices ? i : length_of(array, i);
    }};
  }

 private:
  Dim length_of(const ArrayValue& array, Dim index) const {
    const Shape shape = shape_of_element(array, index, attrs.element_shape);
    if (shape.rank() == 0) fail("concat needs elements with an axis, but element ", index, " is a scalar");
    return shape[0];
  }
};

template <> class OpFor<WriteArray> final : public OpWith<WriteArray> {
 public:
  explicit OpFor(const WriteArray& given) : OpWith(given, "TensorArrayWrite", {DType::variant}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_one_array(inputs[0]);
    check_places(attrs.places, inputs[1], inputs[2]);
    return {Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[places = PlacesInput(attrs.places, binding, 1), whole = binding.inputs[2]](const Frame& frame) {
      const ArrayValue& old = array_input(frame);
      ArrayEditor editor(old, frame.arena);
      ArrayValue& array = editor.array();
      cut_into_elements(frame, 2, whole, places, editor, [&](Dim index, const ArrayElement* element) {
        require_index(index, array.dynamic_size ? most_array_elements : array.size);
        if (array.find(index) != old.find(index)) fail("index ", index, " is listed twice");
        if (!array.element_shape->is_compatible_with(*element->shape))
          fail("cannot write shape ", *element->shape, " among elements of shape ", *array.element_shape);
        if (array.infer_shape) array.element_shape = element->shape;
        editor.set(index, element);
      });
      *frame.output<Variant>() = &array;
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    erase_gradient(backward, attrs.places);
    if (backward.wants(2))
      backward.give(2, read_gradient(backward.upstream_edge(), attrs.places, inputs[1], inputs[2]));
  }
};

template <> class OpFor<ReadArray> final : public OpWith<ReadArray> {
 public:
  explicit OpFor(const ReadArray& given)
      : OpWith(
            given, "TensorArrayRead", {given.dtype},
            {.fallible = true, .dynamic = given.places == Places::lengths || !given.element_shape.is_fully_defined()}) {
  }

  Shapes infer(const Shapes& inputs) const override {
    require_one_array(inputs[0]);
    const Shape& element = attrs.element_shape;
    if (attrs.places == Places::indices) return {join_shapes(inputs[1], element)};
    if (element.rank() == 0) fail("concat needs elements with an axis, but they are scalars");
    const bool is_known = inputs[1][0] != None && element[0] != None;
    return {element.with(0, is_known ? Shape{inputs[1][0], element[0]}.num_elements() : None)};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, places = PlacesInput(attrs.places, binding, 1)](const Frame& frame) {
      const ArrayValue& array = array_input(frame);
      Shape element = attrs.element_shape;
      for (std::size_t k = places.count; k-- > 0;)
        element = shape_of_element(array, places.index(frame, k), attrs.element_shape);
      if (!traits.dynamic) {
        return join_elements(frame, places, join_shapes(places.shape, attrs.element_shape), attrs.dtype,
                             frame.output<void>());
      }
      if (places.count == 0) element = shape_of_no_element(array);
      const Shape whole =
          places.are_lengths ? element.with(0, places.total_length(frame)) : join_shapes(places.shape, element);
      // A single element outlasts all that reads it, and so needs no copy.
      if (const ArrayElement* only = places.count == 1 ? array.find(places.index(frame, 0)) : nullptr) {
        frame.ports[0] = {only->data, whole, {}};
        return;
      }
      join_elements(frame, places, whole, attrs.dtype,
                    frame.ports[0].allocate(frame.arena, whole, size_of(attrs.dtype)));
    }};
  }
  void gradient(Backward& backward) const override { collect_gradient(backward, attrs.places); }

 private:
  /// Sizes that nothing tells count as 0.
  Shape shape_of_no_element(const ArrayValue& array) const {
    Shape shape;
    for (const Dim size : attrs.element_shape.merge_with(*array.element_shape)) shape.push_back(std::max<Dim>(size, 0));
    return attrs.places == Places::lengths && shape.rank() == 0 ? Shape{0} : shape;
  }
};

template <> class OpFor<ReadArrayGradient> final : public OpWith<ReadArrayGradient> {
 public:
  explicit OpFor(const ReadArrayGradient& given)
      : OpWith(given, "TensorArrayReadGradient", {given.dtype},
               {.uses = {Use::value, Use::value, Use::shape}, .fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    check_places(attrs.places, inputs[1], inputs[2]);
    return {inputs[2]};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[places = PlacesInput(attrs.places, binding, 1), whole = binding.inputs[2], dtype = attrs.dtype](
                    const Frame& frame) { join_elements(frame, places, whole, dtype, frame.output<void>()); }};
  }
  void gradient(Backward& backward) const override { collect_gradient(backward, attrs.places); }
};

template <> class OpFor<CollectArray> final : public OpWith<CollectArray> {
 public:
  explicit OpFor(const CollectArray& given)
      : OpWith(given, "TensorArrayCollect", {DType::variant}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    check_places(attrs.places, inputs[0], inputs[1]);
    return {Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[places = PlacesInput(attrs.places, binding, 0), whole = binding.inputs[1],
                 dtype = binding.node.inputs[1]->dtype](const Frame& frame) {
      ArrayEditor editor({.dtype = dtype}, frame.arena);
      cut_into_elements(frame, 1, whole, places, editor, [&](Dim index, const ArrayElement* element) {
        require_index(index, most_array_elements);  // a run may take the gradient without the read
        editor.add(index, element);
      });
      *frame.output<Variant>() = &editor.array();
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    backward.give(1, read_gradient(backward.upstream_edge(), attrs.places, inputs[0], inputs[1]));
  }
};

template <> class OpFor<EraseArray> final : public OpWith<EraseArray> {
 public:
  explicit OpFor(const EraseArray& given) : OpWith(given, "TensorArrayErase", {DType::variant}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[places = PlacesInput(attrs.places, binding, 1)](const Frame& frame) {
      const Variant old = *frame.input<Variant>(0);
      *frame.output<Variant>() = old;
      if (old == nullptr) return;
      ArrayEditor editor(*old, frame.arena);
      for (std::size_t k = 0; k < places.count; ++k) {
        if (old->find(places.index(frame, k)) != nullptr) editor.set(places.index(frame, k), nullptr);
      }
      *frame.output<Variant>() = &editor.array();
    }};
  }
  void gradient(Backward& backward) const override { erase_gradient(backward, attrs.places); }
};

WEFT_INLINE Edge unbox(Edge box, DType dtype, const Shape& shape) {
  const Edge first = add_scalar(*box->node->graph, DType::int64, 0);
  return add_node(op_for(ReadArray{dtype, Places::indices, shape}), {box, first}, {}).output();
}

WEFT_INLINE Edge unbox_gradient(Edge gradient, Edge value) {
  return read_gradient(gradient, Places::indices, add_scalar(*value->node->graph, DType::int64, 0), value);
}

}  // namespace weft::detail
