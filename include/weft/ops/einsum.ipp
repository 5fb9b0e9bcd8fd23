#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/ops/einsum.hpp"
#include "weft/ops/einsum_shapes.hpp"
#include "weft/ops/strided_view.hpp"
#include "weft/ops/transpose.hpp"

// einsum is built of transposes, reshapes, sums and products, which give it its kernels and gradients.
namespace weft::detail {

/// One way to write the contraction of two tensors as a matrix product.
struct ProductLayout {
  /// The labels of an operand that has the `term`, with the `free` ones before the summed ones or after them.
  Term operand(const Term& term, const Term& free, bool sums_first) const {
    return labels_among(batch, term) + (sums_first ? summed + free : free + summed);
  }
  Term result() const { return batch + rows + columns; }

  /// Along a batch label that only one operand has, the other is broadcast.
  Term batch, rows, summed, columns;
  /// Whether the second operand is on the left.
  bool is_swapped = false;
};

/// Builds the nodes of one equation.
class Contraction {
 public:
  Contraction(Equation equation, const Edges& operands, const ContractionOps& ops)
      : ops_(ops), output_(std::move(equation.output)) {
    if (equation.inputs.size() != operands.size())
      fail("the equation has ", equation.inputs.size(), " operands, but got ", operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      shape_of_term(equation.inputs[i], operands[i]->shape);
      factors_.push_back({operands[i], std::move(equation.inputs[i])});
    }
    simplify_ellipses();
    for (const Factor& factor : factors_) sizes_.add(factor.term, factor.edge->shape);
  }

  Edge build(Name name) {
    check_sizes_in_runs();
    for (std::size_t i = 0; i < factors_.size(); ++i) {
      const Factor& factor = factors_[i];
      factors_[i] = summed(arranged(factor, labels_except(factor.term, "")), labels_beside(i, i));
    }
    while (factors_.size() > 1) {
      const auto [i, j] = cheapest_pair();
      factors_[i] = contracted(factors_[i], factors_[j], labels_beside(i, j));
      factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(j));
    }
    const Edge last = arranged(factors_[0], output_).edge;
    const Edge result = add_node(op_for(Identity{last->dtype}), {last}, name).output();
    refine_shape(result, sizes_.shape_of(output_), name.location());
    return result;
  }

 private:
  struct Factor {
    Edge edge;
    Term term;
  };

  /// Drops the ellipses that stand for no axes. If that leaves one, of known rank, digits become its axes' labels.
  void simplify_ellipses() {
    List<Factor*> open;
    const auto width = [](const Factor& factor) { return factor.edge->shape.rank() + 1 - std::ssize(factor.term); };
    for (Factor& factor : factors_) {
      if (!has_label(factor.term, ellipsis)) continue;
      if (has_label(output_, ellipsis) && (!factor.edge->shape.has_rank() || width(factor) > 0)) {
        open.push_back(&factor);
        continue;
      }
      if (factor.edge->shape.has_rank() && width(factor) > 0) fail("the output lacks the operands' ellipsis");
      std::erase(factor.term, ellipsis);
    }
    if (open.empty()) std::erase(output_, ellipsis);
    if (open.size() != 1 || !open[0]->edge->shape.has_rank()) return;
    const Term digits("01234567", static_cast<std::size_t>(width(*open[0])));
    for (Term* term : {&open[0]->term, &output_}) term->replace(term->find(ellipsis), 1, digits);
  }

  /// The ops below would let some sizes pass that differ, by broadcasting or by merging axes.
  void check_sizes_in_runs() {
    Edges operands;
    std::string terms;
    for (const Factor& factor : factors_) {
      terms += (operands.empty() ? "" : ",") + factor.term;
      operands.push_back(factor.edge);
    }
    const auto is_in_doubt = [&](const Factor& factor) {
      if (!factor.edge->shape.has_rank()) return true;
      for (std::size_t i = 0; i < factor.term.size(); ++i) {
        const bool is_shared = factor.term[i] != ellipsis && std::count(terms.begin(), terms.end(), factor.term[i]) > 1;
        if (is_shared && factor.edge->shape[axis_in_term(factor.term, i)] == None) return true;
      }
      return false;
    };
    if (std::any_of(factors_.begin(), factors_.end(), is_in_doubt))
      factors_[0].edge = add_reshape("Reshape", std::move(operands), AgreeingLabels{terms});
  }

  /// The labels that must outlast the product of two factors: those of the output and of the other factors.
  Term labels_beside(std::size_t i, std::size_t j) const {
    Term labels = output_;
    for (std::size_t k = 0; k < factors_.size(); ++k) {
      if (k != i && k != j) labels += factors_[k].term;
    }
    return labels;
  }

  /// The greedy choice, by multiplications plus elements written. Outer products come last.
  std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::pair<std::size_t, std::size_t> best;
    std::optional<std::pair<bool, double>> least;
    for (std::size_t j = 1; j < factors_.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        const Term both = labels_except(factors_[i].term + factors_[j].term, "");
        const std::pair cost{labels_among(factors_[i].term, factors_[j].term).empty(),
                             sizes_.estimate(both) + sizes_.estimate(labels_among(both, labels_beside(i, j)))};
        if (least && *least <= cost) continue;
        least = cost;
        best = {i, j};
      }
    }
    return best;
  }

  static Factor arranged(const Factor& factor, const Term& term) {
    if (factor.term == term) return factor;
    if (term.size() != factor.term.size() || has_label(term, ellipsis))
      return {read_view(factor.edge, PickLabels{factor.term, term}), term};
    Transpose transpose;
    for (const char label : term) transpose.perm.push_back(static_cast<Dim>(factor.term.find(label)));
    return {read_view(factor.edge, transpose), term};
  }

  Factor summed(const Factor& factor, const Term& kept) const {
    std::vector<Dim> axes;
    for (const char label : labels_except(factor.term, kept))
      axes.push_back(axis_in_term(factor.term, factor.term.find(label)));
    if (axes.empty()) return factor;
    return {add_node(ops_.sum({SumRule::name, axes, false}), {factor.edge}, {}).output(),
            labels_among(factor.term, kept)};
  }

  static std::string merged(const Term& labels) {
    return labels.size() == 1 && labels[0] != ellipsis ? labels : concat("(", labels, ")");
  }

  static Edge regrouped(const Factor& factor, const std::string& groups) {
    return groups == factor.term ? factor.edge : add_reshape("Reshape", {factor.edge}, LabelShape{factor.term, groups});
  }

  /// The axes with which a tensor of that `term` broadcasts to the `whole`: its own, and size 1 for the others.
  static std::string broadcast_groups(const Term& whole, const Term& term) {
    std::string groups;
    for (const char label : whole) {
      if (has_label(term, label)) {
        groups += label;
      } else if (!groups.empty()) {
        groups += "()";
      }
    }
    return groups;
  }

  Factor contracted(const Factor& a, const Factor& b, const Term& kept) const {
    const bool sums = !labels_except(a.term, kept).empty();
    const bool has_free_labels = !(labels_except(a.term, b.term) + labels_except(b.term, a.term)).empty();
    return sums && has_free_labels ? matrix_product(a, b, kept) : summed(elementwise_product(a, b), kept);
  }

  /// Broadcasting lines axes up from the end, so axes whose number may differ must come first.
  static Term ellipsis_first(const Term& term) {
    const Term dots(1, ellipsis);
    return labels_among(term, dots) + labels_except(term, dots);
  }

  /// What it costs, in elements, to bring a tensor's labels into another order.
  double cost_to_arrange(const Term& from, const Term& to) const { return from == to ? 0 : sizes_.estimate(from); }

  /// That cost for the result of a product, which is known only for the last.
  double cost_to_finish(const Term& result) const {
    return factors_.size() == 2 ? cost_to_arrange(labels_among(result, output_), output_) : 0;
  }

  Factor elementwise_product(const Factor& a, const Factor& b) const {
    const auto cost = [&](const Term& order) {
      return cost_to_arrange(a.term, labels_among(order, a.term)) +
             cost_to_arrange(b.term, labels_among(order, b.term)) + cost_to_finish(order);
    };
    const Term both = a.term + b.term;
    Term best = ellipsis_first(both);
    for (const Term& order : {ellipsis_first(b.term + a.term), ellipsis_first(labels_among(output_ + both, both))}) {
      if (cost(order) < cost(best)) best = order;
    }
    const auto spread = [&](const Factor& factor) {
      return regrouped(arranged(factor, labels_among(best, factor.term)), broadcast_groups(best, factor.term));
    };
    return {add_node(borrow(ops_.multiply()), {spread(a), spread(b)}, {}).output(), best};
  }

  /// The layout that moves the fewest elements. Its batch labels are those that both operands keep, after any that
  /// lead one operand's term.
  ProductLayout cheapest_layout(const Term& a, const Term& b, const Term& kept) const {
    const Term shared = labels_among(labels_among(a, b), kept);
    std::vector<Term> batches{labels_among(b, shared), labels_among(output_ + a, shared)};
    for (const Term& term : {a, b}) {
      for (std::size_t length = 0; length <= term.size() && (length == 0 || has_label(kept, term[length - 1]));
           ++length)
        batches.push_back(term.substr(0, length) + shared);
    }
    ProductLayout best;
    std::optional<double> least;
    for (const Term& batch : batches) {
      for (const bool is_swapped : {false, true}) {
        const Term &left = is_swapped ? b : a, &right = is_swapped ? a : b;
        for (const Term& order : {left, right}) {
          const ProductLayout layout{ellipsis_first(batch), labels_except(left, right + batch),
                                     labels_except(order, kept), labels_except(right, left + batch), is_swapped};
          const double cost = cost_as_operand(left, layout.rows, layout) +
                              cost_as_operand(right, layout.columns, layout) + cost_to_finish(layout.result());
          if (least && *least <= cost) continue;
          least = cost;
          best = layout;
        }
      }
    }
    return best;
  }

  /// A matrix product reads either operand transposed for free, and reads a broadcast one again for each repeat.
  double cost_as_operand(const Term& term, const Term& free, const ProductLayout& layout) const {
    const double repeats = std::max(sizes_.estimate(labels_except(layout.batch, term)) - 1, 0.0);
    return repeats * sizes_.estimate(term) + std::min(cost_to_arrange(term, layout.operand(term, free, false)),
                                                      cost_to_arrange(term, layout.operand(term, free, true)));
  }

  Factor matrix_product(const Factor& a, const Factor& b, const Term& kept) const {
    const ProductLayout layout = cheapest_layout(a.term, b.term, kept);
    const auto as_matrices = [&](const Factor& factor, const Term& free, bool sums_first) {
      const std::string matrix =
          sums_first ? merged(layout.summed) + merged(free) : merged(free) + merged(layout.summed);
      return regrouped(arranged(factor, layout.operand(factor.term, free, sums_first)),
                       broadcast_groups(layout.batch, factor.term) + matrix);
    };
    const Factor &left = layout.is_swapped ? b : a, &right = layout.is_swapped ? a : b;
    const bool transpose_a = !layout.rows.empty() && left.term == layout.operand(left.term, layout.rows, true);
    const bool transpose_b = !layout.columns.empty() && right.term == layout.operand(right.term, layout.columns, false);
    const Edges matrices{as_matrices(left, layout.rows, transpose_a), as_matrices(right, layout.columns, !transpose_b)};
    const Edge product = add_node(ops_.matmul({transpose_a, transpose_b}), matrices, {}).output();
    const Term result = layout.result();
    if (layout.batch + merged(layout.rows) + merged(layout.columns) == result) return {product, result};
    return {add_reshape("Reshape", {product, a.edge, b.edge}, LabelShape{concat(a.term, ",", b.term), result}), result};
  }

  const ContractionOps& ops_;
  Term output_;
  List<Factor> factors_;
  LabelSizes sizes_;
};

WEFT_INLINE Edge add_einsum(std::string_view equation, const Edges& operands, const ContractionOps& ops, Name name) {
  Contraction contraction = concerning(concat("einsum \"", equation, "\""), name.location(),
                                       [&] { return Contraction(Equation(equation), operands, ops); });
  const OpScope scope(operands[0], name.value_or("einsum"));
  return contraction.build(scope.result());
}

/// The equation of a `tensordot`.
inline std::string tensordot_equation(const Shape& a, const Shape& b, const std::pair<Axes, Axes>& axes) {
  if (!a.has_rank() || !b.has_rank()) fail("the operands' ranks must be known; use set_shape");
  const auto listed = [](const Axes& some, const Shape& shape) {
    some.mask_for(shape);  // throws unless each axis is in range and listed once
    List<std::size_t> positions;
    for (const Dim axis : some.list()) positions.push_back(static_cast<std::size_t>(normalize_axis(axis, shape)));
    for (int axis = 0; some.is_all() && axis < shape.rank(); ++axis)
      positions.push_back(static_cast<std::size_t>(axis));
    return positions;
  };
  const List<std::size_t> of_a = listed(axes.first, a), of_b = listed(axes.second, b);
  if (of_a.size() != of_b.size()) fail("cannot pair ", of_a.size(), " axes with ", of_b.size());
  const Term left("abcdefgh", static_cast<std::size_t>(a.rank()));
  Term right("ijklmnop", static_cast<std::size_t>(b.rank()));
  for (std::size_t i = 0; i < of_a.size(); ++i) {
    if (!Shape{a[static_cast<int>(of_a[i])]}.is_compatible_with({b[static_cast<int>(of_b[i])]}))
      fail("axis ", of_a[i], " of shape ", a, " and axis ", of_b[i], " of shape ", b, " differ in size");
    right[of_b[i]] = left[of_a[i]];
  }
  return concat(left, ",", right, "->", labels_except(left, right), labels_except(right, left));
}

WEFT_INLINE Edge add_tensordot(Edge a, Edge b, const std::pair<Axes, Axes>& axes, const ContractionOps& ops,
                               Name name) {
  const std::string equation =
      concerning("tensordot", name.location(), [&] { return tensordot_equation(a->shape, b->shape, axes); });
  return add_einsum(equation, {a, b}, ops, name.value_or("Tensordot"));
}

WEFT_INLINE std::pair<Axes, Axes> adjacent_axes(Dim count, Location where) {
  if (count < 0 || count > max_rank) fail("tensordot cannot sum over ", count, " axes (at ", where, ")");
  std::vector<Dim> last, first;
  for (Dim axis = 0; axis < count; ++axis) {
    last.push_back(axis - count);
    first.push_back(axis);
  }
  return {last, first};
}

}  // namespace weft::detail
