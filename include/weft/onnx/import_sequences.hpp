#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "weft/onnx/import_control_flow.hpp"
#include "weft/ops/array_access.hpp"

// Sequences, which are TensorArrays, and optionals, which are tensors that may be absent when the graph is built.
namespace weft::detail::onnx {

class Sequence {
 public:
  Sequence(ImportState& state, const Value& array)
      : state_(&state), array_(array), type_(sequence_type(state, array)) {}

  static Sequence empty(ImportState& state, DType dtype) {
    const NewArray array{.dtype = dtype, .dynamic_size = true, .infer_shape = false, .element_shape = Shape::unknown()};
    return {state, untyped::add_value(op_for(array), {untyped::scalar(DType::int64, 0)}), {dtype, std::nullopt}};
  }

  static Sequence of(ImportState& state, const std::vector<Value>& tensors) {
    if (tensors.empty()) fail("it has no tensors");
    Sequence sequence = empty(state, tensors[0].dtype());
    for (const Value& tensor : tensors) sequence = sequence.appended(tensor);
    return sequence;
  }

  /// For each of `dtypes`, a sequence of that result of `elements(i)` for `i` from 0 up to `count`.
  static Values tabulate(ImportState& state, const List<DType>& dtypes, const Value& count,
                         const std::function<Values(const Value&)>& elements) {
    const auto step = [&](const Values& carries_and_index) {
      Values next = elements(carries_and_index.back());
      if (next.size() != dtypes.size()) fail("its body gives ", next.size(), " results");
      for (std::size_t i = 0; i < next.size(); ++i)
        next[i] = Sequence(state, carries_and_index[i]).appended(next[i]).array();
      return next;
    };
    OpenLoop loop{.initial = {}, .step = step, .sequences = untyped::range(count)};
    for (const DType dtype : dtypes) loop.initial.push_back(empty(state, dtype).array());
    return loop.add(state);
  }

  const Value& array() const { return array_; }
  DType dtype() const { return type_.dtype; }
  Value size() const { return untyped::cast(untyped::add_value(op_for(ArraySize{}), {array_}), DType::int64); }

  /// A position that may be counted from the end, as one from the start.
  Value position(const Value& counted) const {
    return untyped::from_start(as_scalar(untyped::cast(untyped::index_edge(counted), DType::int64), DType::int64),
                               size());
  }

  Value operator[](const Value& index) const { return read(Places::indices, index); }

  /// All tensors, along a new first axis or joined along their own.
  Value all(Places how) const {
    return read(how, untyped::add_value(op_for(AllPlaces{how, None, element_shape()}), {array_}));
  }

  Sequence appended(const Value& tensor) const {
    const SequenceType type = either_type(type_, {tensor.dtype(), tensor.shape()});
    return {*state_, untyped::add_value(op_for(WriteArray{Places::indices}), {array_, size(), tensor}), type};
  }

  /// A sequence of this dtype, with `element(i)` for `i` from 0 up to `count`.
  Sequence rebuilt(const Value& count, const std::function<Values(const Value&)>& element) const {
    return {*state_, tabulate(*state_, {dtype()}, count, element)[0]};
  }

 private:
  Sequence(ImportState& state, const Value& array, const SequenceType& type)
      : state_(&state), array_(array), type_(type) {
    state.sequences.emplace(array.edge(), type);
  }

  Shape element_shape() const { return type_.element_shape.value_or(Shape::unknown()); }

  Value read(Places how, const Value& places) const {
    return untyped::add_value(op_for(ReadArray{dtype(), how, element_shape()}), {array_, places});
  }

  ImportState* state_;
  Value array_;
  SequenceType type_;
};

inline Values sequence_insert(const OnnxNode& n) {
  const Sequence sequence(n.state(), n[0]), longer = sequence.appended(n[1]);
  if (!n.has(2)) return longer.array();
  const Value at = sequence.position(n[2]), last = sequence.size();
  // A position out of range reads an element that is not there, which fails the run.
  const Value source = untyped::where(at >= 0 && at <= last, last, last + 1);
  const auto element = [&](const Value& i) {
    return longer[untyped::where(i == at || source > last, source, untyped::where(i < at, i, i - 1))];
  };
  return sequence.rebuilt(last + 1, element).array();
}

inline Values sequence_erase(const OnnxNode& n) {
  const Sequence sequence(n.state(), n[0]);
  const Value size = sequence.size(), at = n.has(1) ? sequence.position(n[1]) : size - 1;
  // As above, a position out of range leads to a read past the end.
  const Value count = untyped::where(at >= 0 && at < size, size - 1, size + 1);
  return sequence.rebuilt(count, [&](const Value& i) { return sequence[untyped::where(i < at, i, i + 1)]; }).array();
}

inline Values split_to_sequence(const OnnxNode& n) {
  const Value& x = n[0];
  const Dim axis = x.axis(n.attr<Dim>("axis", 0));
  const bool keeps_axis = n.attr("keepdims", true) || n.has(1);
  const Sequence none = Sequence::empty(n.state(), x.dtype());
  const Value size = untyped::size_along(x, axis);
  if (!keeps_axis) return none.rebuilt(size, [&](const Value& i) { return untyped::gather(x, i, axis); }).array();
  if (n.has(1) && n[1].rank() == 1) {
    if (n[1].size(0) != None) return Sequence::of(n.state(), untyped::split_sized(x, n[1], axis)).array();
    const Value lengths = untyped::cast(n[1], DType::int64), ends = untyped::cumsum(lengths, 0);
    const auto piece = [&](const Value& i) {
      const Value length = untyped::gather(lengths, i);
      return untyped::gather(x, untyped::range(length) + (untyped::gather(ends, i) - length), axis);
    };
    return none.rebuilt(untyped::size_along(lengths, 0), piece).array();
  }
  const Value length = n.has(1) ? untyped::cast(n[1], DType::int64) : untyped::scalar(DType::int64, 1);
  const auto piece = [&](const Value& i) { return untyped::slice_along(x, axis, i * length, (i + 1) * length); };
  return none.rebuilt(untyped::floordiv(size + length - 1, length), piece).array();
}

inline Values concat_from_sequence(const OnnxNode& n) {
  const Sequence sequence(n.state(), n[0]);
  const Dim axis = n.attr<Dim>("axis");
  const bool is_stacked = n.attr("new_axis", false);
  if (axis == 0) return sequence.all(is_stacked ? Places::indices : Places::lengths);
  if (is_stacked) return untyped::move_axis(sequence.all(Places::indices), 0, axis);
  const auto turned = [&](const Value& i) { return untyped::move_axis(sequence[i], axis, 0); };
  return untyped::move_axis(sequence.rebuilt(sequence.size(), turned).all(Places::lengths), 0, axis);
}

inline Values sequence_map(const OnnxNode& n) {
  const auto body = n.attr<NestedGraph>("body");
  List<DType> dtypes;
  dtypes.reserve(body.def.outputs.size());
  for (const ValueInfo& output : body.def.outputs) dtypes.push_back(dtype_for(output.type));
  return Sequence::tabulate(n.state(), dtypes, Sequence(n.state(), n[0]).size(), [&](const Value& i) {
    Values elements = n.inputs();
    for (Value& each : elements) each = each.dtype() == DType::variant ? Sequence(n.state(), each)[i] : each;
    return body(elements);
  });
}

inline void add_sequence_ops(OnnxTable& table) {
  table["SequenceEmpty"] = [](const OnnxNode& n) -> Values {
    return Sequence::empty(n.state(), n.attr("dtype", DType::float32)).array();
  };
  table["SequenceConstruct"] = [](const OnnxNode& n) -> Values { return Sequence::of(n.state(), n.inputs()).array(); };
  table["SequenceLength"] = [](const OnnxNode& n) -> Values { return Sequence(n.state(), n[0]).size(); };
  table["SequenceAt"] = [](const OnnxNode& n) -> Values {
    const Sequence sequence(n.state(), n[0]);
    return sequence[sequence.position(n[1])];
  };
  table["SequenceInsert"] = &sequence_insert;
  table["SequenceErase"] = &sequence_erase;
  table["SequenceMap"] = &sequence_map;
  table["SplitToSequence"] = &split_to_sequence;
  table["ConcatFromSequence"] = &concat_from_sequence;

  table["Optional"] = [](const OnnxNode& n) -> Values {
    n.ignore("type");
    return n.has(0) ? n[0] : Value();
  };
  table["OptionalHasElement"] = [](const OnnxNode& n) -> Values {
    return untyped::scalar(DType::boolean, n.has(0) ? 1 : 0);
  };
  table["OptionalGetElement"] = [](const OnnxNode& n) -> Values { return n[0]; };
}

}  // namespace weft::detail::onnx
