#pragma once

#include "weft/graph/control.hpp"
#include "weft/graph/region.hpp"

namespace weft::detail {

/// The second input or the third, which have one shape, as the first, a scalar, says.
struct Choose {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

/// Adds 1 to an integer variable if its second input says so.
struct CountStep {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

struct RowGradient;

/// The writes of one step of an optimizer, in the default graph. They all happen, or none does.
class TrainingStep {
 public:
  void take_only_if_finite(const Edges& gradients);

  void assign(Edge variable, Edge value);

  void update_rows(const FormulaTable& rule, Edges variables, const RowGradient& rows, const Edges& scalars,
                   bool all_rows);

  /// These assignments exist already and users may run them too, so a skipped step takes them back.
  void update_statistics_behind(const Edges& causes);

  void count(Edge global_step, Location where);

  Operation finish(Name name);

 private:
  /// A step within a loop goes back to the value before this step, and any other to that before the run.
  void take_back_if_skipped(const Node& assignment, Edge earlier);

  Edge is_taken() const;

  Edge unless_skipped(Edge value, Edge otherwise) const;

  Edge taken_ = nullptr;
  Nodes writes_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/train/step.ipp"
#endif
