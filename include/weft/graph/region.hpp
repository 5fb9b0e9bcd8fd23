#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/formula/loop.hpp"
#include "weft/graph/broadcasting.hpp"

// The graph always consists of plain ops. A region says that some of them spell a formula, for which the compiler has
// made one loop and a symbolic adjoint.
namespace weft::detail {

inline constexpr std::size_t max_arity = 8;

/// One step of a formula, as data: an op, else an input, else a constant.
struct FormulaStep {
  const Op& (*op)() = nullptr;
  double constant = 0;
  /// One bit for each input that the step depends on.
  std::uint64_t inputs = 0;
  std::int16_t input = -1;
  /// In an adjoint, where the forward formula has this same step.
  std::int16_t forward = -1;
  std::uint8_t arity = 0;
  std::array<std::int16_t, max_arity> args{};

  std::span<const std::int16_t> arguments() const { return {args.data(), arity}; }
};

struct FormulaTable {
  DType dtype;
  std::span<const FormulaStep> steps;
  /// The step of each output, or -1.
  std::span<const int> outputs;
  Loop loop;
  /// Takes this formula's inputs, its result and the result's gradient, and gives the inputs' gradients.
  const FormulaTable* adjoint;
  /// For an adjoint that would repeat costly steps: a loop that does not read the result, but gives it as a last
  /// output.
  Loop with_result{};
};

/// A formula laid over nodes. What was never recorded, or is not this region's to compute, is null.
struct Region {
  const FormulaTable* table;
  Edges inputs, steps, outputs;
};

/// A pointer to an op that lives as long as the program.
OpPtr borrow(const Op& op);

void attach(Region region, GraphStore& graph);

/// Attaches a formula to the node that computes `result`, if the nodes before it do spell that formula.
void attach_if_matching(const FormulaTable& table, std::size_t input_count, Edge result);

/// Adds the plain ops that the wanted outputs of a formula need, and attaches its loop to them if it has one. An
/// adjoint refers to the `forward` steps that exist already.
Edges record_formula(const FormulaTable& table, const Edges& inputs, const List<bool>& wanted,
                     const Edges& forward = {});

/// The gradients of a formula's wanted inputs, each summed back to its input's shape.
Edges record_adjoint(const FormulaTable& adjoint, const Edges& inputs, const Edges& forward, Edge result, Edge upstream,
                     const List<bool>& wanted);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/region.ipp"
#endif
