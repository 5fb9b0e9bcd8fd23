#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/linalg/eigen.hpp"
#include "weft/ops/diagonal.hpp"

// An op on each matrix of a batch. Everything here is used with `T` = double only, but is a template so that a program
// compiles only the parts of Eigen that its ops need.
namespace weft::detail::matrices {

template <class T> using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T> using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The elements of a matrix that an op reads.
enum class Part : std::uint8_t { all, lower, upper };

inline Shape batch_of(const Shape& matrices) { return sub_shape(matrices, 0, matrices.rank() - 2); }

/// The number of rows of square matrices.
inline Dim side_of(const Shape& matrices) {
  if (!Shape{matrices[-2]}.is_compatible_with({matrices[-1]})) {
    fail("the matrix must be square, but the shape is ", matrices);
  }
  return std::max(matrices[-2], matrices[-1]);
}

/// What a worker must know to allocate its memory.
struct Problem {
  Dim diagonal() const { return std::min(rows, columns); }

  /// The size of the first input's matrices.
  Dim rows, columns;
  /// The number of columns of the last input.
  Dim last_columns;
  /// Whether anything reads an output other than the first.
  bool needs_later_outputs;
};

/// One element of a batch, with its place in the op's inputs and outputs.
template <class T> struct Item {
  Eigen::Map<const RowMajorMatrix<T>> input(std::size_t i, Dim rows, Dim columns) const {
    return {inputs[i], rows, columns};
  }
  Eigen::Map<RowMajorMatrix<T>> output(std::size_t i, Dim rows, Dim columns) const {
    return {outputs[i], rows, columns};
  }

  /// How an error names the first input's matrix.
  std::string subject() const { return is_alone ? "the matrix" : concat("matrix ", position, " of the batch"); }

  std::vector<const T*> inputs;
  std::vector<T*> outputs;
  std::size_t position = 0;
  bool is_alone = true;
  /// Whether the first input is broadcast, and is the matrix of the worker's last call.
  bool repeats_matrix = false;
};

template <class T> bool is_finite(const T* matrix, const Problem& problem, Part part) {
  for (Dim row = 0; row < problem.rows; ++row) {
    const T* start = matrix + row * problem.columns;
    const T* first = start + (part == Part::upper ? row : 0);
    const T* last = start + (part == Part::lower ? row + 1 : problem.columns);
    if (!std::all_of(first, last, [](T value) { return std::isfinite(value); })) return false;
  }
  return true;
}

/// Calls a worker for each element of a batch. Each thread has its own worker, and so has each copy of the kernel.
template <class Attributes, class T> class BatchKernel {
 public:
  BatchKernel(const Attributes& attributes, const Binding& binding)
      : attributes_(attributes),
        problem_{binding.inputs[0][-2], binding.inputs[0][-1], binding.inputs.back()[-1],
                 std::find(binding.needed.begin() + 1, binding.needed.end(), true) != binding.needed.end()} {
    Shape batch;
    for (const Shape& input : binding.inputs) batch = broadcast(batch, batch_of(input));
    for (const Shape& input : binding.inputs) {
      inputs_.push_back({Broadcast(batch_of(input), batch), count_of({input[-2], input[-1]})});
    }
    for (const Shape& output : binding.outputs) {
      output_sizes_.push_back(count_of(sub_shape(output, batch.rank(), output.rank())));
      if (count_of(output) != 0) count_ = count_of(batch);
    }
    is_alone_ = count_of(batch_of(binding.inputs[0])) == 1;
    // A factorization takes about as many cycles as a product, and a small one is mostly overhead.
    const double cycles = 300 + static_cast<double>(inputs_[0].size) * static_cast<double>(problem_.last_columns + 8);
    const std::size_t parts = parts_for(cycles * static_cast<double>(count_), binding.threads());
    lanes_.reserve(parts);
    while (lanes_.size() < std::min(parts, count_)) lanes_.emplace_back(attributes_, problem_, binding);
  }

  void operator()(const Frame& frame) {
    if (lanes_.empty()) return;
    frame.pool.run(lanes_.size(),
                   [&](std::size_t part) { run_share(frame, share_of(count_, lanes_.size(), part), lanes_[part]); });
  }

 private:
  struct Input {
    Broadcast from;
    std::size_t size;
  };

  /// What one thread works with. A copy has a new worker, since Eigen's solvers start with uninitialized members.
  struct Lane {
    Lane(const Attributes& its_attributes, const Problem& its_problem, const Binding& binding)
        : attributes(its_attributes),
          problem(its_problem),
          item{std::vector<const T*>(binding.inputs.size()), std::vector<T*>(binding.outputs.size())} {}
    Lane(const Lane& other) : attributes(other.attributes), problem(other.problem), item(other.item) {}
    Lane& operator=(const Lane&) = delete;
    ~Lane() = default;

    Attributes attributes;
    Problem problem;
    Item<T> item;
    typename Attributes::template Worker<T> worker{attributes, problem};
  };

  void run_share(const Frame& frame, Range share, Lane& lane) const {
    Item<T>& item = lane.item;
    item.is_alone = is_alone_;
    bool is_regular = false;
    for (std::size_t index = share.begin; index < share.end; ++index) {
      const std::size_t position = inputs_[0].from.offset(index);
      item.repeats_matrix = index != share.begin && position == item.position;
      item.position = position;
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        item.inputs[i] = frame.input<T>(i) + inputs_[i].from.offset(index) * inputs_[i].size;
      }
      for (std::size_t i = 0; i < output_sizes_.size(); ++i) {
        item.outputs[i] = frame.output<T>(i) + index * output_sizes_[i];
      }
      // Pivot searches and tests of convergence compare numbers, and so may overlook a NaN or never end.
      if (!item.repeats_matrix) is_regular = is_finite(item.inputs[0], problem_, attributes_.part());
      if (is_regular) {
        lane.worker(item);
        continue;
      }
      for (std::size_t i = 0; i < output_sizes_.size(); ++i) {
        std::fill_n(item.outputs[i], output_sizes_[i], std::numeric_limits<T>::quiet_NaN());
      }
    }
  }

  Attributes attributes_;
  Problem problem_;
  std::vector<Input> inputs_;
  std::vector<std::size_t> output_sizes_;
  std::size_t count_ = 0;
  bool is_alone_ = true;
  std::vector<Lane> lanes_;
};

/// The base of a `MatrixOp`'s attributes, with what most of them share.
struct MatrixRule {
  static constexpr std::size_t outputs = 1;
  static constexpr Part part() { return Part::all; }
  static constexpr bool can_throw() { return false; }
};

/// An op whose inputs are batches of matrices, which broadcast. Its attributes are a `MatrixRule` with:
/// - `type`, the op's name;
/// - `shapes(inputs)`, the shapes of the outputs for one element of the batch;
/// - `Worker<T>`, which is made from the attributes and a `Problem`, and called with each `Item<T>` whose first matrix
///   is finite; the other items give NaN;
/// - `gradient<T>(backward)`.
template <class Attributes, class T> class MatrixOp final : public OpWith<Attributes> {
 public:
  explicit MatrixOp(const Attributes& given)
      : OpWith<Attributes>(given, Attributes::type, List<DType>(Attributes::outputs, dtype_of<T>),
                           {.fallible = given.can_throw()}) {}

  Shapes infer(const Shapes& inputs) const override {
    Shape batch;
    for (const Shape& input : inputs) {
      require_matrices(input);
      const auto joint = try_broadcast(batch, batch_of(input));
      if (!joint) fail("the batch axes of shapes ", inputs[0], " and ", input, " do not broadcast");
      batch = *joint;
    }
    Shapes outputs = this->attrs.shapes(inputs);
    for (Shape& output : outputs) output = join_shapes(batch, output);
    return outputs;
  }

  Kernel lower(const Binding& binding) const override { return Call{BatchKernel<Attributes, T>(this->attrs, binding)}; }

  void gradient(Backward& backward) const override { this->attrs.template gradient<T>(backward); }
};

/// Adds a `MatrixOp`, and gives its outputs.
template <class T, class Attributes>
std::array<Tensor<T>, Attributes::outputs> add_matrix_op(const Attributes& attributes, Edges inputs) {
  const Node& node = add_node(make_op<MatrixOp<Attributes, T>>(attributes), std::move(inputs), {});
  std::array<Tensor<T>, Attributes::outputs> outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = Handles::wrap<Tensor<T>>(node.output(i));
  return outputs;
}

}  // namespace weft::detail::matrices
