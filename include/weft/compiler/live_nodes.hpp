#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/compiler/plan.hpp"
#include "weft/graph/node_table.hpp"
#include "weft/graph/region.hpp"

namespace weft::detail {

/// Shape inference and dead code elimination for one stage and the shapes of its imports: the shape of every tensor,
/// which nodes have to run, and which of those a region computes.
class LiveNodes {
 public:
  /// A region in use, and which of its outputs and inputs that involves.
  struct RegionUse {
    std::uint64_t outputs = 0, inputs = 0;
  };

  LiveNodes(const Plan& plan, const Plan::Stage& stage, const Shapes& import_shapes, bool use_regions) : plan_(plan) {
    shapes_.reserve(stage.imports.size() + stage.end - stage.begin);
    for (std::size_t i = 0; i < stage.imports.size(); ++i) shapes_.add(stage.imports[i], import_shapes[i]);
    for (const Edge source : stage.sources) shapes_.add(source, source->shape);
    for_each_node(plan.order, stage.begin, stage.end, [this](const Node& node, std::size_t /*at*/) {
      is_optional(node) ? try_to_infer(node) : infer(node);
    });
    needed_.add_all(plan.results_of(stage));
    for_each_node_backwards(plan.order, stage.begin, stage.end, [&](const Node& node) { select(node, use_regions); });
  }

  /// For a variable, or a shape that depends on data, it is what the graph knows.
  const Shape& shape(Edge edge) const {
    const Shape* found = shapes_.find(edge);
    return found == nullptr ? edge->shape : *found;
  }

  Shapes input_shapes(const Node& node) const {
    Shapes shapes;
    shapes.reserve(node.inputs.size());
    for (const Edge input : node.inputs) shapes.push_back(shape(input));
    return shapes;
  }

  List<bool> needed_outputs(const Node& node) const {
    List<bool> needed;
    needed.reserve(node.outputs.size());
    for (const Output& output : node.outputs)
      needed.push_back(needed_.contains(&output) || plan_.crosses_stages.contains(&output));
    return needed;
  }

  bool runs(const Node& node) const { return running_.contains(&node); }
  std::size_t count() const { return count_; }

  /// The node whose outputs stand for this one's, or null.
  const Node* replacement_of(const Node& node) const {
    if (const Node* replacement = plan_.graph.replacements.get(&node)) return replacement;
    const Node* shortcut = plan_.graph.shortcuts.get(&node);
    const Shape* its_shape = shortcut != nullptr ? shapes_.find(shortcut->output()) : nullptr;
    return its_shape != nullptr && *its_shape == shape(node.output()) ? shortcut : nullptr;
  }

  /// The region that computes a node, or null.
  const Region* region_of(const Node& node) const { return running_.get(&node); }
  const RegionUse& use_of(const Region& region) const { return uses_.at(&region); }

 private:
  Shapes output_shapes(const Node& node) const {
    Shapes shapes;
    for (const Output& output : node.outputs) shapes.push_back(shape(&output));
    return shapes;
  }

  void infer(const Node& node) {
    try {
      const Node* replacement = plan_.graph.replacements.get(&node);
      const Shapes shapes =
          replacement != nullptr ? output_shapes(*replacement) : infer_shapes(*node.op, input_shapes(node));
      // The replacement may accept more, as a broadcasting sum does in place of a bias.
      if (plan_.graph.rewritten.contains(&node)) infer_shapes(*node.op, input_shapes(node));
      if (plan_.graph.is_dynamic(node)) return;
      for (const Output& output : node.outputs) {
        const Shape& found = shapes[static_cast<std::size_t>(output.index)];
        found.num_elements();  // throws if the sizes overflow
        if (!output.shape.is_compatible_with(found)) fail("the result has shape ", found, ", not ", output.shape);
        if (!plan_.graph.is_fed(&output)) shapes_.add(&output, found);
      }
    } catch (Error& error) {
      if (const Node& origin = origin_of(node); &origin != &node) report_as_written(origin);
      node.blame(error);
      throw;
    }
  }

  /// A node of a shortcut gets no shape if it refuses those of its inputs, or if one of them has none.
  void try_to_infer(const Node& node) {
    for (const Edge input : node.inputs) {
      if (is_optional(*input->node) && !shapes_.contains(input)) return;
    }
    try {
      shapes_.add(node.output(), infer_shapes(*node.op, input_shapes(node))[0]);
    } catch (const InvalidArgumentError&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  /// Throws the error of the user's own node, if it has one, since that names the shapes which the user knows.
  void report_as_written(const Node& node) const {
    try {
      infer_shapes(*node.op, input_shapes(node));
    } catch (Error& error) {
      node.blame(error);
      throw;
    }
  }

  void select(const Node& node, bool use_regions) {
    const auto is_needed = [&](const Output& output) {
      return needed_.contains(&output) && !plan_.graph.is_fed(&output);
    };
    const bool must_run = plan_.graph.forced.contains(&node) || plan_.graph.is_dynamic(node) || writes_variables(node);
    if (!must_run && node.outputs.none_of(is_needed)) return;
    if (const Node* replacement = replacement_of(node)) {
      running_.add(&node, nullptr);
      for (const Output& output : node.outputs) {
        if (must_run || is_needed(output)) needed_.add(replacement->output(static_cast<std::size_t>(output.index)));
      }
      return;
    }

    const Region* region = use_regions ? node.region.load(std::memory_order_acquire) : nullptr;
    if (region != nullptr && !adopt(*region, node.output())) region = nullptr;
    running_.add(&node, region);
    ++count_;
    for (std::size_t i = 0; region == nullptr && i < node.inputs.size(); ++i) {
      if (node.op->use(i) == Use::value) needed_.add(node.inputs[i]);
    }
  }

  bool is_available(Edge edge) const {
    return shapes_.contains(edge) && (plan_.graph.is_fed(edge) || !plan_.graph.bypassed.contains(edge->node));
  }

  /// Uses a region's loop for one of its outputs. It cannot if a tensor on the way to that output is fed, is smaller
  /// than the output, or needs an input that this stage does not have yet.
  bool adopt(const Region& region, Edge output) {
    const FormulaTable& table = *region.table;
    if (table.loop.run == nullptr) return false;
    const std::size_t index = region.outputs.index_of(output);
    const auto root = static_cast<std::size_t>(table.outputs[index]);
    const Shape& full = shape(output);

    List<bool> leads_to_output(root + 1);
    leads_to_output[root] = true;
    for (std::size_t i = root + 1; i-- > 0;) {
      const FormulaStep& step = table.steps[i];
      if (!leads_to_output[i]) continue;
      const Edge edge = region.steps[i];
      if (step.input >= 0 ? !is_available(edge) : plan_.graph.is_fed(edge)) return false;
      // A small interior would be computed again for every element that it is broadcast to.
      if (step.op != nullptr && step.inputs != 0 && count_of(shapes_.get(edge, full)) != count_of(full)) return false;
      for (const auto arg : step.arguments()) leads_to_output[static_cast<std::size_t>(arg)] = true;
    }

    // Nodes are visited backwards, so this is the region's earliest output so far, and the loop runs at its position.
    RegionUse use = uses_[&region];
    use.inputs |= table.steps[root].inputs;
    for (std::size_t j = 0; j < region.outputs.size(); ++j) {
      if ((use.outputs >> j & 1U) != 0 && shape(region.outputs[j]) != full) return false;
    }
    for (std::size_t i = 0; i < region.inputs.size(); ++i) {
      const Edge input = region.inputs[i];
      const bool is_used = (use.inputs >> i & 1U) != 0;
      if (is_used && !plan_.graph.is_fed(input) && plan_.position.at(input->node) > plan_.position.at(output->node)) {
        return false;
      }
    }
    use.outputs |= std::uint64_t{1} << index;
    uses_[&region] = use;
    for (std::size_t i = 0; i < region.inputs.size(); ++i) {
      if ((use.inputs >> i & 1U) != 0) needed_.add(region.inputs[i]);
    }
    return true;
  }

  const Plan& plan_;
  EdgeTable<Shape> shapes_;
  std::size_t count_ = 0;
  EdgeSet needed_;
  NodeTable<const Region*> running_;
  Table<const Region*, RegionUse> uses_;
};

}  // namespace weft::detail
