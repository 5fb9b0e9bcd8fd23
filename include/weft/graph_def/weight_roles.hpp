#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/import_plan.hpp"
#include "weft/model/builder.hpp"

// A frozen graph does not say which constants were weights, so that is told by how they are used.
namespace weft::detail::tensorflow {

/// How a graph uses the outputs of its nodes, also in the functions that it passes them to.
class WeightRoles {
 public:
  explicit WeightRoles(const Routine& graph) : uses_(analyse(graph).nodes) {
    for (const std::size_t node : graph.order)
      has_frozen_reads_ = has_frozen_reads_ || (uses_[node] & frozen_read) != 0;
  }

  bool is_assigned(std::size_t variable) const { return (uses_[variable] & assigned) != 0; }

  Role role_of(std::size_t node, const Const& value) const {
    const Uses uses = uses_[node];
    const Shape shape = value.infer({})[0];
    if (!is_floating(value.dtypes[0]) || shape.rank() == 0 || count_of(shape) == 0) return Role::fixed;
    if ((uses & (variance | mean)) != 0) return Role::statistic;
    const Pattern pattern = visit_dtype(value.dtypes[0], floating_dtypes, [&]<class T>(T /*zero*/) {
      return pattern_of(std::span<const T>(value.data<T>(), count_of(shape)));
    });
    // A fused batch normalization that has no scale or offset is given ones or zeros.
    const bool is_filler = pattern == Pattern::uniform && has_frozen_reads_ && (uses & frozen_read) == 0;
    if ((uses & layer_parameter) != 0) return is_filler ? Role::fixed : Role::trained;
    if (pattern == Pattern::mask) return Role::fixed;
    if ((uses & frozen_read) != 0 || ((uses & factor) != 0 && pattern == Pattern::varied)) return Role::trained;
    // Where the reads of variables have left traces, a term without one was a constant all along. Elsewhere a uniform
    // vector is a new bias or scale, and a uniform matrix an initial state.
    const bool is_bias_or_scale =
        (uses & term) != 0 && !has_frozen_reads_ && (pattern == Pattern::varied || shape.rank() == 1);
    return is_bias_or_scale ? Role::trained : Role::fixed;
  }

 private:
  using Uses = unsigned;
  static constexpr Uses assigned = 1U;
  /// Freezing leaves an Identity with the name of the variable's read.
  static constexpr Uses frozen_read = 2U;
  /// A filter, a bias, or a normalization's scale or offset, in an op that has an input for just that.
  static constexpr Uses layer_parameter = 4U;
  /// An operand of a matrix product, or a table of embeddings.
  static constexpr Uses factor = 8U;
  /// An operand of element-wise arithmetic.
  static constexpr Uses term = 16U;
  static constexpr Uses variance = 32U, mean = 64U;
  /// On the way to telling a mean: a value is subtracted, or a difference is scaled by a standard deviation.
  static constexpr Uses subtracted = 128U, standardized = 256U;

  enum class Pattern : unsigned char { uniform, mask, varied };

  template <class T> static Pattern pattern_of(std::span<const T> values) {
    if (std::adjacent_find(values.begin(), values.end(), std::not_equal_to<>()) == values.end())
      return Pattern::uniform;
    constexpr T most_masked = -1e4;
    const bool is_mask =
        std::all_of(values.begin(), values.end(), [](T x) { return x == 0 || x == 1 || x <= most_masked; });
    return is_mask ? Pattern::mask : Pattern::varied;
  }

  struct Analysis {
    std::vector<Uses> nodes, arguments;
  };

  /// Whether a node's result is its first input, perhaps in another shape or dtype.
  static bool passes_on(const WiredNode& node) {
    static const std::set<std::string_view> ops{"BroadcastTo", "Cast",    "ExpandDims", "ReadVariableOp", "Reshape",
                                                "Snapshot",    "Squeeze", "Tile",       "Transpose"};
    return node.kind == OpKind::identity || node.kind >= OpKind::switch_op || ops.contains(node.def->op);
  }

  static bool is_sum(std::string_view op) { return op == "Add" || op == "AddV2" || op == "Maximum"; }
  static bool is_product(std::string_view op) { return op == "Mul" || op == "RealDiv" || op == "Div"; }
  static bool is_root(std::string_view op) { return op == "Sqrt" || op == "Rsqrt"; }

  /// The nodes that are a standard deviation or its inverse, perhaps scaled: roots of stored values alone.
  static std::vector<bool> find_deviations(const Routine& routine) {
    std::vector<bool> is_stored(routine.wiring.size()), is_deviation(routine.wiring.size());
    for (const std::size_t at : routine.order) {
      const WiredNode& node = routine.wiring[at];
      const std::string_view op = node.def->op;
      bool stored = op == "Const" || passes_on(node) || is_sum(op) || is_product(op) || is_root(op),
           deviation = is_root(op);
      for (std::size_t i = 0; i < node.inputs.size() && (i == 0 || !passes_on(node)); ++i) {
        if (node.inputs[i].is_argument()) continue;
        stored = stored && is_stored[node.inputs[i].node];
        deviation = deviation || is_deviation[node.inputs[i].node];
      }
      is_stored[at] = stored;
      is_deviation[at] = stored && deviation;
    }
    return is_deviation;
  }

  /// What a node, whose own result has these `uses`, makes of one of its inputs.
  static Uses use_of_input(const WiredNode& node, std::size_t i, Uses uses, const std::vector<bool>& is_deviation) {
    const std::string_view op = node.def->op, name = node.def->name;
    const bool is_read =
        op == "Identity" && (name.ends_with("/read") || name.find("ReadVariableOp") != std::string_view::npos);
    if (passes_on(node)) return i == 0 ? uses | (is_read ? frozen_read : 0) : 0;
    if (node.kind == OpKind::handle_op) return i == 0 && assigns(op) ? assigned : 0;
    if (op.starts_with("FusedBatchNorm")) return i == 0 ? 0 : i < 3 ? layer_parameter : variance;
    if (op == "BatchNormWithGlobalNormalization") return i == 0 ? 0 : i < 3 ? variance : layer_parameter;
    if (op.starts_with("Conv") || op.starts_with("DepthwiseConv") || op.starts_with("BiasAdd"))
      return i == 1 ? layer_parameter : 0;
    if (op.find("MatMul") != std::string_view::npos || op == "Einsum") return factor;
    if (op.starts_with("Gather")) return i == 0 ? factor : 0;
    // A fused recurrent kernel may be cut into gates or joined from them.
    if (op.starts_with("Split") || op.starts_with("Concat") || op == "Unpack" || op == "StridedSlice")
      return uses & (factor | term);
    if (is_root(op)) return variance;
    if (op == "Neg") return uses;
    if (is_sum(op)) return term | (uses & variance);
    if (op == "Sub") return i == 0 ? term : term | subtracted | ((uses & standardized) != 0 ? mean : 0);
    if (!is_product(op) || node.inputs.size() != 2) return 0;
    // A batch normalization is (x - mean) * inverse, or x * inverse + (offset - mean * inverse).
    const TensorRef other = node.inputs[1 - i];
    if (other.is_argument() || !is_deviation[other.node]) return term;
    return term | standardized | ((uses & subtracted) != 0 ? mean : 0);
  }

  const Analysis& analyse(const Routine& routine) {
    if (const auto known = analyses_.find(&routine); known != analyses_.end()) return known->second;
    Analysis found{std::vector<Uses>(routine.wiring.size()), std::vector<Uses>(routine.arguments)};
    const std::vector<bool> is_deviation = find_deviations(routine);
    for (auto at = routine.order.rbegin(); at != routine.order.rend(); ++at) {
      const WiredNode& node = routine.wiring[*at];
      Uses own = found.nodes[*at];
      if (node.def->op == "Neg" && (own & standardized) != 0) own |= mean;  // -mean * inverse, where there is no offset
      const auto use = [&](std::size_t i, Uses uses) {
        const TensorRef input = node.inputs[i];
        (input.is_argument() ? found.arguments[input.index] : found.nodes[input.node]) |= uses;
      };
      const auto callees = routine.callees.find(*at);
      if (callees == routine.callees.end()) {
        for (std::size_t i = 0; i < node.inputs.size(); ++i) use(i, use_of_input(node, i, own, is_deviation));
        continue;
      }
      const std::size_t first = node.kind == OpKind::branch_call ? 1 : 0;
      for (const Routine* callee : callees->second) {
        const std::vector<Uses>& arguments = analyse(*callee).arguments;
        for (std::size_t i = 0; i < arguments.size() && first + i < node.inputs.size(); ++i)
          use(first + i, arguments[i]);
      }
    }
    return analyses_[&routine] = std::move(found);
  }

  std::map<const Routine*, Analysis> analyses_;
  std::vector<Uses> uses_;
  bool has_frozen_reads_ = false;
};

}  // namespace weft::detail::tensorflow
