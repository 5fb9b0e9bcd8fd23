#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/nest.hpp"
#include "weft/ops/array_access.hpp"
#include "weft/ops/gather.hpp"

namespace weft {

/// The keyword arguments of `TensorArray`.
struct TensorArrayOptions {
  /// Whether a write beyond the end makes the array longer.
  bool dynamic_size = false;
  /// Whether all elements have the shape of the first that is written.
  bool infer_shape = true;
  /// What is known of every element's shape beforehand.
  Shape element_shape = Shape::unknown();
  std::string name{};
};

namespace detail {

/// A `TensorArray` of any dtype: its variant tensor, and what the graph knows of it.
class AnyTensorArray {
 public:
  /// `known_size` may be `None`.
  AnyTensorArray(DType dtype, Edge size, Dim known_size, const TensorArrayOptions& options, Location where);

  Edge edge() const { return Handles::edge(variant_); }
  /// The same array in another state.
  AnyTensorArray with(Edge variant) const;
  Shape element_shape() const { return *element_shape_; }

  /// `places` is a scalar if `rank` is 0, and a vector if it is 1.
  AnyTensorArray write(Places kind, Edge places, int rank, Edge value, Name name) const;
  AnyTensorArray unstack(Edge value, Name name) const;
  Edge read(Edge indices, int rank, Name name) const;
  Edge read_all(Places kind, Name name) const;

 private:
  AnyTensor variant_;
  DType dtype_;
  Dim size_;
  bool infer_shape_;
  /// All states share it, so that what a loop's body writes is known after the loop.
  std::shared_ptr<Shape> element_shape_;
};

}  // namespace detail

/// A list of tensors that a loop can carry, and write without copying the others. A write gives a new array and leaves
/// this one as it is.
template <Storable T> class TensorArray {
 public:
  /// An array of `size` elements, none of which is written yet; `size` is a number or a scalar tensor.
  template <detail::IndexOperand Size>
  explicit TensorArray(const Size& size, const TensorArrayOptions& options = {}, Location where = {})
      : array_(dtype_of<T>, detail::to_edge<detail::ElementOf<Size>>(detail::graph_among(where, size), size, where),
               known(size), options, where) {}

  /// The array with `value` at `index`.
  template <detail::IndexOperand I, detail::TensorOrValue X>
  [[nodiscard]] TensorArray write(const I& index, const X& value, Name name = {}) const {
    return array_.write(detail::Places::indices, places(index, name), 0, values(value, name), name);
  }

  /// The array with the slices of `value` along its first axis at `indices`, which must all differ.
  template <detail::IndexOperand I = std::vector<int>, detail::TensorOrValue X>
  [[nodiscard]] TensorArray scatter(const I& indices, const X& value, Name name = {}) const {
    return array_.write(detail::Places::indices, places(indices, name), 1, values(value, name), name);
  }

  /// The array with the slices of `value` along its first axis as its first elements.
  template <detail::TensorOrValue X> [[nodiscard]] TensorArray unstack(const X& value, Name name = {}) const {
    return array_.unstack(values(value, name), name);
  }

  /// The array with `value`, cut along its first axis into pieces of these `lengths`, as its first elements.
  template <detail::TensorOrValue X, detail::IndexOperand I = std::vector<int>>
  [[nodiscard]] TensorArray split(const X& value, const I& lengths, Name name = {}) const {
    return array_.write(detail::Places::lengths, places(lengths, name), 1, values(value, name), name);
  }

  /// The element at `index`. One that was never written is zeros if its shape is known, and otherwise an error.
  template <detail::IndexOperand I> Tensor<T> read(const I& index, Name name = {}) const {
    return detail::Handles::wrap<Tensor<T>>(array_.read(places(index, name), 0, name));
  }

  /// The elements at `indices`, along a new first axis.
  template <detail::IndexOperand I = std::vector<int>> Tensor<T> gather(const I& indices, Name name = {}) const {
    return detail::Handles::wrap<Tensor<T>>(array_.read(places(indices, name), 1, name));
  }

  /// All elements, along a new first axis.
  Tensor<T> stack(Name name = {}) const {
    return detail::Handles::wrap<Tensor<T>>(array_.read_all(detail::Places::indices, name));
  }

  /// All elements, joined along their first axis.
  Tensor<T> concat(Name name = {}) const {
    return detail::Handles::wrap<Tensor<T>>(array_.read_all(detail::Places::lengths, name));
  }

  /// The number of elements, written or not.
  Scalar<int> size(Name name = {}) const {
    return detail::add_op<Scalar<int>>(detail::op_for(detail::ArraySize{}), {array_.edge()}, name);
  }

  /// What the graph knows of every element's shape.
  Shape element_shape() const { return array_.element_shape(); }

 private:
  friend struct detail::Nest<TensorArray>;

  TensorArray(detail::AnyTensorArray array) : array_(std::move(array)) {}

  template <class Size> static Dim known([[maybe_unused]] const Size& size) {
    if constexpr (detail::Number<Size>) {
      return static_cast<Dim>(size);
    } else {
      return None;
    }
  }
  template <class I> detail::Edge places(const I& numbers, Name name) const {
    return detail::to_edge<detail::ElementOf<I>>(*array_.edge()->node->graph, numbers, name.location());
  }
  template <class X> detail::Edge values(const X& value, Name name) const {
    return detail::to_edge<T>(*array_.edge()->node->graph, value, name.location());
  }

  detail::AnyTensorArray array_;
};

namespace detail {

template <class T> struct Nest<TensorArray<T>> {
  using Plain = TensorArray<T>;
  using Loose = TensorArray<T>;
  static GraphStore* graph(const TensorArray<T>& array) { return array.array_.edge()->node->graph; }
  static void flatten(const TensorArray<T>& array, GraphStore& /*graph*/, Edges& edges, Location /*where*/) {
    edges.push_back(array.array_.edge());
  }
  template <class Result> static Result rebuild(const TensorArray<T>& like, const Edge*& next) {
    return like.array_.with(*next++);
  }
};

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/tensor_array.ipp"
#endif
