#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/core/table.hpp"
#include "weft/graph/builder.hpp"

namespace weft::detail {

enum class Arithmetic : std::uint8_t {
  number,
  size,
  sum,
  difference,
  product,
  floored_quotient,
  truncated_quotient,
  modulus,
  larger,
  smaller,
  equal,
  less,
  choice,
};

/// Arithmetic on numbers and on the sizes of axes, in postfix order.
struct SizeFormula {
  struct Step {
    Arithmetic arithmetic;
    /// The number, or the axis of `size_of`.
    Dim operand = 0;
    Edge size_of = nullptr;
  };
  List<Step> steps{};
  bool is_never_negative = false;
};

/// What the graph knows of one element of an integer tensor: its value, or else that it is the size of an axis of
/// another tensor, or else a formula of such sizes, or nothing.
struct KnownInteger {
  /// Appends the steps that compute it, and tells whether there are any.
  bool append_to(List<SizeFormula::Step>& steps) const;

  std::optional<Dim> value{};
  Edge size_of = nullptr;
  int axis = 0;
  SizeFormula formula{};
};

using PartialIntegers = List<KnownInteger>;

/// Matches by name an op that has a kind for each dtype, or whose own header needs this one. A user's op of the same
/// name is not pure.
inline bool is_op(const Node& node, std::string_view type) { return node.traits().pure && node.op->type == type; }

/// Works out small integer tensors while the graph is built, from constants and static shapes.
class KnownIntegers {
 public:
  /// How far back it looks.
  enum class Reach : std::uint8_t {
    /// At a bounded number of nodes, and not past one with a control input that a new op would lack.
    near,
    /// At all nodes, for a caller that cannot do without the answer.
    all,
    /// As `near`. Only with this reach does an answer have formulas.
    formulas,
  };

  explicit KnownIntegers(Reach reach = Reach::near) : reach_(reach) {}

  /// Whether a tensor is one that can be worked out: a few integers, in a shape that the graph knows.
  static bool is_small(Edge edge);

  /// Nothing if not even the number of elements is known. What goes into the answer can no longer be fed.
  std::optional<PartialIntegers> of(Edge edge);
  /// The value of a bool tensor with one element, such as a comparison of sizes.
  std::optional<bool> truth_of(Edge edge);

 private:
  void work_out(Edge edge);
  bool may_fold(const Node& node) const;
  PartialIntegers values_of(Edge edge) const;
  PartialIntegers evaluate(const Node& node) const;
  PartialIntegers rearrange(const Node& node) const;
  PartialIntegers combine(const Node& node) const;

  Reach reach_;
  /// The elements of a node's outputs, one after another. It is empty for a node of which nothing is known.
  Table<const Node*, PartialIntegers> known_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/known_integers.ipp"
#endif
