#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/collections.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/operand.hpp"
#include "weft/session/run.hpp"
#include "weft/summary/value.hpp"

namespace weft {
namespace summary {

/// The collections that a summary joins.
using Collections = std::vector<std::string>;

/// The keyword arguments of `scalar` and `histogram`.
struct Options {
  /// By default, the one that `merge_all` reads.
  Collections collections{std::string(GraphKeys::summaries)};
};

}  // namespace summary

namespace detail {

/// A tensor in a run, for a summary of it.
struct Summarized {
  template <class T> std::span<const T> values() const { return {static_cast<const T*>(data), count_of(shape)}; }

  DType dtype;
  Shape shape;
  const void* data;
};

/// Turns a tensor into the bytes of a Summary. `Encoder` is a struct of attributes with a `tag`, the op's `type`, a
/// call operator that encodes a `Summarized`, and optionally a `check` of the tensor's shape.
template <class Encoder> class SummaryOp final : public OpWith<Encoder> {
 public:
  explicit SummaryOp(const Encoder& encoder)
      : OpWith<Encoder>(encoder, Encoder::type, {DType::string}, {.fallible = true}) {}

  Shapes infer([[maybe_unused]] const Shapes& inputs) const override {
    if constexpr (requires { Encoder::check(inputs[0]); }) Encoder::check(inputs[0]);
    return {Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, dtype = binding.node.inputs[0]->dtype, shape = binding.inputs[0]](const Frame& frame) {
      *frame.output<Text>() = frame.run.keep(this->attrs(Summarized{dtype, shape, frame.input<void>(0)}));
    }};
  }
};

/// Tags are told apart among themselves, so that a tensor called "loss" does not make its curve "loss_1".
struct SummaryTags {
  static constexpr std::string_view key = "summary tags";
  UniqueNames names;
};

/// The node's name is the tag, less the characters that a name cannot have.
inline std::string name_for_tag(std::string_view tag) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  std::string name;
  for (const char c : tag) {
    const bool separates = c == '/' && !name.empty() && !name.ends_with('/');
    if (is_plain(c) || !name.empty()) name += is_plain(c) || separates || c == '.' || c == '-' ? c : '_';
  }
  if (name.ends_with('/')) name.back() = '_';
  return name;
}

/// Adds a summary op, and gives `encoder` the tag in the current scope, made unique.
template <class Encoder>
Scalar<std::string> add_summary_op(Encoder encoder, Name tag, Edge input, const summary::Collections& collections) {
  if (tag.text().empty()) fail("a summary needs a tag (at ", tag.location(), ")");
  GraphStore& graph = *input->node->graph;
  if (Scoped<CurrentBody>::current(&graph).body != nullptr && !collections.empty()) {
    fail("summary '", tag.text(), "' is inside a branch or loop body, where merge_all could not reach it; give it no ",
         "collections and return it from the body (at ", tag.location(), ")");
  }
  const std::string scoped = concat(Scoped<NamePrefix>::current(&graph).text, tag.text());
  encoder.tag = graph.with<SummaryTags>([&](SummaryTags& tags) { return tags.names.take(scoped); });
  const std::string name = name_for_tag(tag.text());
  const Edge result = add_node(make_op<SummaryOp<Encoder>>(encoder), {input}, {name, tag.location()}).output();
  for (const std::string& key : collections) collect(key, result);
  return Handles::wrap<Scalar<std::string>>(result);
}

/// The tensor of an operand of any dtype.
template <class X> Edge summarized_edge(const X& operand, Location where) {
  return to_edge<ElementOf<X>>(graph_among(where, operand), operand, where);
}

struct MergeSummary {};

class MergeSummaryOp final : public OpWith<MergeSummary> {
 public:
  MergeSummaryOp() : OpWith({}, "MergeSummary", {DType::string}, {.fallible = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[shapes = binding.inputs](const Frame& frame) {
      std::string merged;
      std::unordered_set<std::string_view> tags;
      for (std::size_t i = 0; i < shapes.size(); ++i) {
        for (const Text summary : std::span(frame.input<Text>(i), count_of(shapes[i]))) {
          proto::for_each_tag(summary.view(), [&](std::string_view tag) {
            if (!tags.insert(tag).second) fail("two summaries have the tag '", tag, "'");
          });
          merged += summary.view();
        }
      }
      *frame.output<Text>() = frame.run.keep(std::move(merged));
    }};
  }
};

}  // namespace detail

namespace summary {

/// One summary with the values of several, whose tags must differ.
template <TensorLike X = Tensor<std::string>>
  requires detail::String<detail::ValueOf<X>>
Scalar<std::string> merge(const std::vector<X>& inputs, Name name = {}) {
  if (inputs.empty()) detail::fail("merge needs at least one summary (at ", name.location(), ")");
  return detail::add_op<Scalar<std::string>>(detail::make_op<detail::MergeSummaryOp>(),
                                             detail::edges_of(inputs, name.location()), name);
}

/// Merges the default graph's summaries whose names start with a match of `scope`. With none, the result tests false.
inline Scalar<std::string> merge_all(std::string_view key = GraphKeys::summaries, NamePattern scope = {},
                                     Name name = {}) {
  const auto summaries = get_collection<Tensor<std::string>>(key, scope);
  return summaries.empty() ? Scalar<std::string>() : merge(summaries, name);
}

}  // namespace summary
}  // namespace weft
