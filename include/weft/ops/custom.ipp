#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/core/attributes.hpp"
#include "weft/ops/custom.hpp"
#include "weft/ops/custom_call.hpp"

namespace weft {

WEFT_INLINE CustomOp::CustomOp(OpDefinition definition, Location where)
    : CustomOp(checked({std::move(definition)}, where), 0) {}

WEFT_INLINE CustomOp CustomOp::with_gradient(GradientRule rule) const {
  CustomOp op = *this;
  op.rule_ = std::move(rule);
  return op;
}

WEFT_INLINE CustomOp::Library CustomOp::checked(std::vector<OpDefinition> ops, Location where) {
  detail::Set<std::string> names;
  detail::concerning("the names of the ops", where, [&] { detail::require_new_names(ops, names); });
  for (const OpDefinition& op : ops) detail::concerning(op.name, where, [&] { detail::validate_definition(op, ops); });
  return detail::share(new std::vector<OpDefinition>(std::move(ops)));
}

WEFT_INLINE OpLibrary::OpLibrary(std::vector<OpDefinition> ops, Location where)
    : ops_(CustomOp::checked(std::move(ops), where)) {}

WEFT_INLINE CustomOp OpLibrary::op(std::string_view name, Location where) const {
  return {ops_, detail::concerning("op library", where, [&] { return detail::position_named(*ops_, name, "op"); })};
}

namespace detail {

class CustomNode final : public Op {
 public:
  CustomNode(const CustomOp& op, const CustomArguments& arguments)
      : Op(op.definition().name, arguments.output_dtypes,
           {.fallible = true, .dynamic = CustomCall::is_dynamic(op.definition())}),
        op_(op),
        input_dtypes_(arguments.input_dtypes),
        attributes_(arguments.attributes) {
    kind_ = &typeid(CustomOp);
  }

  Shapes infer(const Shapes& inputs) const override {
    Shapes outputs = call_for(inputs).infer();
    const auto is_full = [](const Shape& shape) { return shape.is_fully_defined(); };
    const auto open = std::find_if_not(outputs.begin(), outputs.end(), is_full);
    if (!traits.dynamic && open != outputs.end() && std::all_of(inputs.begin(), inputs.end(), is_full)) {
      fail("the shape function leaves output '",
           op_.definition().outputs[static_cast<std::size_t>(open - outputs.begin())].name, "' at ", *open,
           "; if its shape depends on data, set has_data_dependent_shapes");
    }
    return outputs;
  }

  Kernel lower(const Binding& binding) const override {
    CustomCall call = call_for(binding.inputs);
    call.infer();
    return Call{std::move(call)};
  }

  void gradient(Backward& backward) const override {
    const OpDefinition& definition = op_.definition();
    if (!op_.rule_ && definition.gradient.empty())
      fail<UnimplementedError>("this op defines no gradient; give it one with with_gradient");
    const CustomGradientContext context = context_for(backward);
    const Gradients results = op_.rule_ ? op_.rule_(context) : call_gradient_op(context);
    const Edges& inputs = backward.node().inputs;
    if (results.size() != inputs.size())
      fail("the rule gave ", results.size(), " gradients for ", inputs.size(), " inputs");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!results[i] || !backward.wants(i)) continue;
      if (results[i].dtype() != inputs[i]->dtype) {
        fail("the gradient for '", definition.inputs[i].name, "' is ", to_string(results[i].dtype()), ", not ",
             to_string(inputs[i]->dtype));
      }

      backward.give(i, add_reshape("Identity", {edge_of(results[i]), inputs[i]}, CommonShape{}));
    }
  }

 private:
  void list_attributes(OpAttributes& list) const override {
    for (const Attribute& attribute : attributes_) {
      const auto add = [&]<class T>(const T& /*kind*/) {
        list.add(attribute.name(), attribute_value<T>(to_abi(attribute)));
      };
      switch (attribute.type()) {
        case AttributeType::boolean: add(bool{}); break;
        case AttributeType::integer: add(std::int64_t{}); break;
        case AttributeType::real: add(double{}); break;
        case AttributeType::string: add(std::string()); break;
        case AttributeType::integers: add(std::vector<std::int64_t>()); break;
        case AttributeType::reals: add(std::vector<double>()); break;
      }
    }
  }

  CustomCall call_for(const Shapes& inputs) const {
    return {op_.definition(), input_dtypes_, inputs, dtypes, attributes_};
  }

  CustomGradientContext context_for(const Backward& backward) const {
    const OpDefinition& definition = op_.definition();
    const Node& node = backward.node();
    CustomGradientContext context{{}, attributes_};
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
      context.list.push_back({definition.inputs[i].name, Handles::wrap(node.inputs[i])});
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const Edge upstream =
          backward.upstream_edge(i) != nullptr ? backward.upstream_edge(i) : full_like(node.output(i), 0);
      context.list.push_back({definition.outputs[i].name, Handles::wrap(node.output(i))});
      context.list.push_back({gradient_name(definition.outputs[i].name), Handles::wrap(upstream)});
    }
    return context;
  }

  Gradients call_gradient_op(const CustomGradientContext& context) const {
    const OpDefinition& forward = op_.definition();
    const CustomOp op(op_.library_, position_named(*op_.library_, forward.gradient, "op"));
    std::vector<NamedTensor> inputs;
    for (const OpArgument& input : op.definition().inputs) inputs.push_back({input.name, context[input.name]});
    std::vector<Attribute> attributes;
    for (const Attribute& attribute : attributes_) {
      if (find_named(op.definition().attributes, attribute.name()) < op.definition().attributes.size())
        attributes.push_back(attribute);
    }
    Gradients results(forward.inputs.size());
    std::vector<OpArgument> expected;
    expected.reserve(forward.inputs.size());
    for (const OpArgument& input : forward.inputs) expected.push_back({gradient_name(input.name)});
    for (const NamedTensor& output : op(inputs, attributes).list)
      results[position_named(expected, output.name, "gradient")] = output.tensor;
    return results;
  }

  CustomOp op_;
  List<DType> input_dtypes_;
  std::vector<Attribute> attributes_;
};

}  // namespace detail

WEFT_INLINE NamedTensors CustomOp::operator()(const std::vector<NamedTensor>& inputs,
                                              const std::vector<Attribute>& attributes, Name name) const {
  const OpDefinition& op = definition();
  const auto arguments = detail::concerning(
      op.name, name.location(), [&] { return detail::CustomArguments(op, inputs, attributes, name.location()); });
  const detail::Node& node =
      detail::add_node(detail::make_op<detail::CustomNode>(*this, arguments), arguments.inputs, name);
  NamedTensors outputs;
  for (std::size_t i = 0; i < op.outputs.size(); ++i)
    outputs.list.push_back({op.outputs[i].name, detail::Handles::wrap(node.output(i))});
  return outputs;
}

}  // namespace weft
