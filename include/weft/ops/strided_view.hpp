#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "weft/core/strided_view.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"

// Slicing, transposing and reversing are one op, which reads a strided view of its input. Its gradient writes
// that view, and each is the other's gradient.
namespace weft::detail {

/// Copies out a view of its input.
class ReadView : public Op {
 public:
  ReadView(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits);

  virtual StridedView view_of(const Shape& input) const = 0;

  WEFT_INLINE Shapes infer(const Shapes& inputs) const override;

  WEFT_INLINE Kernel lower(const Binding& binding) const override;

  WEFT_INLINE void gradient(Backward& backward) const override;
};

/// Zeros in the shape of the second input, with the first input in the view that `read` takes of them.
struct WriteView {
  std::shared_ptr<const ReadView> read;
  WEFT_ATTRIBUTES(read)
};

struct Frame;

/// The middle step of adding to a view, between copying it to a kernel's scratch and copying it back.
void add_first_input_to_scratch(const Frame& frame, DType dtype, std::size_t count);

/// Two views are the same if their rules are of one kind, and have the same attributes.
std::string attribute_of(const std::shared_ptr<const ReadView>& read);

template <class Rule> class ReadViewBy final : public OpWith<Rule, ReadView> {
 public:
  ReadViewBy(const Rule& rule, DType dtype) : OpWith<Rule, ReadView>(rule, Rule::type, {dtype}) {}
  StridedView view_of(const Shape& input) const override { return this->attrs(input); }
};

/// `rule` is a struct of attributes with a `type`, whose call operator derives the view from the input's shape.
template <class Rule> Edge read_view(Edge x, const Rule& rule, Name name = {}) {
  return add_node(make_op<ReadViewBy<Rule>>(rule, x->dtype), {x}, name).output();
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/strided_view.ipp"
#endif
