#pragma once

#include <cstddef>

#include "weft/onnx/export_control.hpp"
#include "weft/ops/array_access.hpp"

// A TensorArray is a sequence, in which an element that was not written is a scalar zero.
namespace weft::detail::to_onnx {

/// The sequence with unwritten elements up to `size`.
inline Value grown(Value sequence, Value size) {
  return repeat(size - sequence_length(sequence), {}, {sequence},
                [](Value /*step*/, const Values& old, Value& /*goes_on*/) {
                  return Values{appended(old[0], old[0]->graph->scalar(old[0]->dtype, 0))};
                })[0];
}

inline Views new_array(const Source& n) {
  const NewArray& array = n.attrs<NewArray>();
  if (array.dtype == DType::string) refuse_export("it holds strings");
  return grown(empty_sequence(n.graph, array.dtype), as_index(n[0]));
}

inline Value with_element(const Source& n, Value sequence, Value index, Value element) {
  if (n.translation.frozen.has_growing_arrays()) sequence = grown(sequence, index + 1);
  const Value without = as_sequence(call("SequenceErase", {sequence, index}));
  return as_sequence(call("SequenceInsert", {without, element, index}));
}

inline Views written_array(const Source& n) {
  const Value places = as_index(n[1]), whole = n[2];
  if (n.rank(1) == 0) return with_element(n, n[0], places, whole);
  const bool by_lengths = n.attrs<WriteArray>().places == Places::lengths;
  const Value ends = call("CumSum", {places, n.graph.literal(Dim{0})});
  return repeat(as_scalar(n.size(n.edge(1), 0)), {}, {n[0]}, [&](Value k, const Values& old, Value& /*goes_on*/) {
    if (!by_lengths) return Values{with_element(n, old[0], gathered(places, k), gathered(whole, k))};
    const Value end = gathered(ends, unsqueezed(k, {0}));
    return Values{with_element(n, old[0], k, sliced(whole, 0, end - gathered(places, k), end))};
  })[0];
}

/// An unwritten element becomes zeros if the graph knows its shape, and otherwise fails for its lack of axes.
inline Value element_at(Value sequence, Value index, const Shape& shape) {
  OnnxGraph& graph = *sequence->graph;
  Value element = call("SequenceAt", {sequence, index});
  if (shape.is_fully_defined()) {
    element = reshaped(expanded(element, graph.integers({shape.begin(), shape.end()})),
                       graph.integers({shape.begin(), shape.end()}));
  } else if (shape.has_rank()) {
    element = with_list("Reshape", element, Dims(static_cast<std::size_t>(shape.rank()), 0));
  }
  element->shape = shape;
  return element;
}

inline Views read_array(const Source& n) {
  const ReadArray& read = n.attrs<ReadArray>();
  const Value sequence = n[0];
  if (read.places == Places::indices && n.rank(1) == 0) return element_at(sequence, as_index(n[1]), read.element_shape);
  if (read.places == Places::indices) {
    return scan_over(n.size(n.edge(1), 0), {as_index(n[1])}, false, {},
                     [&](const Values& /*carries*/, const Values& index) {
                       return Values{element_at(sequence, index[0], read.element_shape)};
                     });
  }
  const Value parts = repeat(sequence_length(sequence), {}, {empty_sequence(n.graph, read.dtype)},
                             [&](Value k, const Values& old, Value& /*goes_on*/) {
                               return Values{appended(old[0], element_at(sequence, k, read.element_shape))};
                             })[0];
  return joined_rows(parts, read.element_shape);
}

inline Views all_places(const Source& n) {
  const AllPlaces& all = n.attrs<AllPlaces>();
  if (all.places == Places::lengths) refuse_export("it is part of the gradient of a TensorArray");
  return count_to(all.size != None ? n.graph.integers({all.size}) : unsqueezed(sequence_length(n[0]), {0}));
}

inline void add_tensor_array_rules(Rules& rules) {
  rules.add<NewArray>({"TensorArray"}, new_array);
  rules.add<ArraySize>({"TensorArraySize"},
                       [](const Source& n) -> Views { return cast_to(n.dtype(), sequence_length(n[0])); });
  rules.add<AllPlaces>({"TensorArrayPlaces"}, all_places);
  rules.add<WriteArray>({"TensorArrayWrite"}, written_array);
  rules.add<ReadArray>({"TensorArrayRead"}, read_array);
}

}  // namespace weft::detail::to_onnx
