#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/chosen.hpp"
#include "weft/ops/combine_rows.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/math.hpp"
#include "weft/ops/reduce_prod.hpp"
#include "weft/ops/segment.hpp"

namespace weft::detail {

template <> class OpFor<SortedSegments> final : public OpWith<SortedSegments> {
 public:
  explicit OpFor(const SortedSegments& given)
      : OpWith(given, "SortedSegments", {DType::uint8}, {.fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({None})) fail("sorted segment ids must be a vector, but have shape ", inputs[0]);
    return {Shape{None}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[ids = IndexInput(binding, 0), count = count_of(binding.inputs[0])](const Frame& frame) {
      Dim last = 0;
      for (std::size_t i = 0; i < count; last = ids.at(frame, i++)) {
        if (ids.at(frame, i) < last)
          fail("segment ids must ascend from 0 or more, but segment_ids[", i, "] = ", ids.at(frame, i));
      }
      frame.allocate<std::uint8_t>(0, {count == 0 ? 0 : size_sum(last, 1)});
    }};
  }
};

template <> class OpFor<CheckSegments> final : public OpWith<CheckSegments> {
 public:
  explicit OpFor(const CheckSegments& given)
      : OpWith(given, "CheckSegments", {DType::int64}, {.uses = {Use::value, Use::shape}, .fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0]}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[ids = IndexInput(binding, 0), count = count_of(binding.inputs[0]),
                 segments = binding.inputs[1][0]](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::int64_t id = ids.at(frame, i);
        if (id >= segments) fail("segment_ids[", i, "] = ", id, " is not below num_segments = ", segments);
        frame.output<std::int64_t>()[i] = id;
      }
    }};
  }
};

WEFT_INLINE Edge add_segment_reduce(OpPtr reduce, Edge data, Edge ids, const IntegerArgument* count, Name name) {
  GraphStore& graph = *data->node->graph;
  const Edge segments = count == nullptr ? add_carrier(graph, op_for(SortedSegments{}), {ids})
                                         : carrier_of(IntegerArguments{*count}, graph);
  const Edge checked = add_node(op_for(CheckSegments{}), {ids, segments}, {}).output();
  checked->feedable = false;
  return add_node(std::move(reduce), {data, checked, segments}, name).output();
}

/// The shape of a reduction by segments, from those of its three inputs.
inline Shape reduced_by_segments(const Shapes& inputs) {
  const Shape &data = inputs[0], &ids = inputs[1];
  if (!data.has_rank() || !ids.has_rank()) return Shape::unknown();
  if (ids.rank() > data.rank() || !sub_shape(data, 0, ids.rank()).is_compatible_with(ids))
    fail("the shape of the data, ", data, ", must start with that of the segment ids, ", ids);
  return join_shapes({inputs[2][0]}, sub_shape(data, ids.rank(), data.rank()));
}

template <class T> class OpFor<SpreadSegments, T> final : public OpWith<SpreadSegments> {
 public:
  explicit OpFor(const SpreadSegments& given)
      : OpWith(given, "SpreadSegments", {dtype_of<T>}, {.uses = {Use::value, Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    inputs[2].merge_with({inputs[0][0]});
    return {Lookup{}.result(inputs[0], inputs[1])};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[sizes = LookupSizes({}, binding.inputs[0], binding.inputs[1])](const Frame& frame) {
      for (std::size_t i = 0; i < sizes.count; ++i) {
        const std::int64_t id = frame.input<std::int64_t>(1)[i];
        T* const row = frame.output<T>() + i * sizes.width;
        id < 0 ? std::fill_n(row, sizes.width, T{0})
               : std::copy_n(frame.input<T>(0) + static_cast<std::size_t>(id) * sizes.width, sizes.width, row);
      }
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    const OpPtr sum = op_for<T>(SegmentReduce{Combine::add, false, false});
    backward.give(0, add_node(sum, {backward.upstream_edge(), inputs[1], inputs[2]}, {}).output());
  }
};

template <class T> class OpFor<SegmentRecurrence, T> final : public OpWith<SegmentRecurrence> {
 public:
  explicit OpFor(const SegmentRecurrence& given)
      : OpWith(given, "SegmentRecurrence", {dtype_of<T>}, {.uses = {Use::value, Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    reduced_by_segments(inputs);
    return {inputs.size() == 4 ? inputs[0].merge_with(inputs[3]) : inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes({}, reduced_by_segments(binding.inputs), binding.inputs[1]);
    const auto run = [sizes, order = attrs, has_b = binding.inputs.size() == 4](const Frame& frame) {
      auto* const states = reinterpret_cast<double*>(frame.scratch);
      std::fill_n(states, sizes.length * sizes.width, order.initial);
      for (std::size_t step = 0; step < sizes.count; ++step) {
        const std::size_t i = order.reverse ? sizes.count - 1 - step : step, first = i * sizes.width;
        const std::int64_t id = frame.input<std::int64_t>(1)[i];
        T* const out = frame.output<T>() + first;
        if (id < 0) {
          std::fill_n(out, sizes.width, T{0});
        } else {
          advance(states + static_cast<std::size_t>(id) * sizes.width, frame.input<T>(0) + first,
                  has_b ? frame.input<T>(3) + first : nullptr, sizes.width, out);
        }
      }
    };
    return Call{run, count_of({sizes.length, sizes.width}) * sizeof(double)};
  }
  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    const auto of_next_state = add_op<Tensor<T>>(op_for<T>(SegmentRecurrence{!attrs.reverse, 0}),
                                                 {inputs[0], inputs[1], inputs[2], backward.upstream_edge()}, {});
    backward.give(0, times_upstream(of_next_state, backward.output<T>()));
    if (inputs.size() == 4) backward.give(3, of_next_state);
  }

 private:
  static void advance(double* state, const T* a, const T* b, std::size_t width, T* out) {
    for (std::size_t j = 0; j < width; ++j) {
      out[j] = static_cast<T>(state[j]);
      // With `b` the state is a gradient, which stays zero through an infinite `a`.
      state[j] = b == nullptr ? a[j] * state[j] : (state[j] == 0 ? 0 : a[j] * state[j]) + b[j];
    }
  }
};

template <class T> class OpFor<SegmentReduce, T> final : public OpWith<SegmentReduce> {
 public:
  explicit OpFor(const SegmentReduce& given)
      : OpWith(given, type_of(given), {dtype_of<T>}, {.uses = {Use::value, Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override { return {reduced_by_segments(inputs)}; }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes({}, binding.outputs[0], binding.inputs[1]);
    return Call{[this, sizes](const Frame& frame) { run(sizes, frame); },
                sizes.length * (sizes.width + 1) * sizeof(State)};
  }
  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<T>) backward.give(0, gradient_of_data(backward));
  }

 private:
  /// Long sums and products keep their digits in this.
  using State = std::conditional_t<Floating<T>, double, std::int64_t>;

  static std::string type_of(const SegmentReduce& reduce) {
    const std::string sum = reduce.averages ? "Mean" : "Sum";
    return (reduce.is_sorted ? "Segment" : "UnsortedSegment") + (reduce.how == Combine::add   ? sum
                                                                 : reduce.how == Combine::mul ? "Prod"
                                                                                              : suffix_of(reduce.how));
  }

  T of_empty_segment() const {
    if (attrs.how == Combine::mul) return 1;
    if (attrs.how == Combine::add || attrs.is_sorted) return 0;
    return attrs.how == Combine::min ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
  }

  void run(const LookupSizes& sizes, const Frame& frame) const {
    const std::size_t width = sizes.width;
    auto* const counts = reinterpret_cast<std::int64_t*>(frame.scratch);
    auto* const states = reinterpret_cast<State*>(counts + sizes.length);
    std::fill_n(counts, sizes.length, 0);
    with_combiner<State>(attrs.how, [&](auto combiner) {
      const auto* const ids = frame.input<std::int64_t>(1);
      const T* row = frame.input<T>(0);
      for (std::size_t i = 0; i < sizes.count; ++i, row += width) {
        if (ids[i] < 0) continue;
        State* const state = states + static_cast<std::size_t>(ids[i]) * width;
        counts[ids[i]]++ == 0 ? void(std::copy_n(row, width, state)) : combine_row(state, row, width, combiner);
      }
    });
    for (std::size_t segment = 0; segment < sizes.length; ++segment) {
      const State* const state = states + segment * width;
      T* const out = frame.output<T>() + segment * width;
      const auto count = static_cast<State>(counts[segment]);
      if (count == 0) {
        std::fill_n(out, width, of_empty_segment());
      } else if (attrs.averages) {
        std::transform(state, state + width, out, [count](State sum) { return static_cast<T>(sum / count); });
      } else {
        std::transform(state, state + width, out, [](State result) { return static_cast<T>(result); });
      }
    }
  }

  Tensor<T> gradient_of_data(Backward& backward) const {
    const Edges& inputs = backward.node().inputs;
    const auto by_segments = [&](const auto& op, const Tensor<T>& x) {
      return add_op<Tensor<T>>(op_for<T>(op), {edge_of(x), inputs[1], inputs[2]}, {});
    };
    const Tensor<T> data = backward.input<T>(), g = backward.upstream<T>();
    if (attrs.how == Combine::add && !attrs.averages) return by_segments(SpreadSegments{}, g);
    if (attrs.how == Combine::mul) {
      const Tensor<T> others =
          multiply(by_segments(SegmentRecurrence{false, 1}, data), by_segments(SegmentRecurrence{true, 1}, data));
      return times_upstream(by_segments(SpreadSegments{}, g), others);
    }
    // The elements that count, which for a mean is all, share the gradient equally.
    const auto share_among = [&](const Tensor<T>& ones) {
      const Tensor<T> count = maximum(by_segments(SegmentReduce{Combine::add, false, false}, ones), 1);
      return by_segments(SpreadSegments{}, Tensor<T>(divide(g, count)));
    };
    if (attrs.averages) return share_among(Handles::wrap<Tensor<T>>(full_like(inputs[0], 1)));
    const Tensor<bool> chosen = is_chosen(data, by_segments(SpreadSegments{}, backward.output<T>()));
    return weft::where(chosen, share_among(cast<T>(chosen)), 0);
  }
};

}  // namespace weft::detail
