#pragma once

#include <cstddef>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "weft/core/attributes.hpp"
#include "weft/formula/simd.hpp"
#include "weft/graph/backward.hpp"

// What the definition of an op starts from.
namespace weft::detail {

OpTraits with_purity(OpTraits traits);

/// The uses of an op that reads its first input, and of the others only the shapes.
List<Use> value_then_shapes(std::size_t inputs);

/// The base of an op that is data: all that sets it apart from others of its class is in the struct `attrs`.
template <class Attributes, class Base = Op> class OpWith : public Base {
 public:
  /// `more` goes to the constructor of `Base`.
  template <class... More>
  OpWith(Attributes given, std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits = {},
         const More&... more)
      : Base(op_type, std::move(output_dtypes), with_purity(std::move(op_traits)), more...), attrs(std::move(given)) {
    this->kind_ = &typeid(Attributes);
    this->attribute_struct_ = &attrs;
    if constexpr (requires { Attributes::rewrite; }) this->rewrite = Attributes::rewrite;
  }

  const Attributes attrs;

 private:
  void list_attributes(OpAttributes& list) const override { list.add({}, attrs); }
};

inline namespace WEFT_ISA {

/// An op's shape rule, kernel and gradient, for the element types `Ts`. Each op specializes this in its .ipp file.
template <class Attributes, class... Ts> class OpFor;

template <class Attributes, class... Ts> OpPtr make_op_for(const Attributes& attributes) {
  Op* const op = new OpFor<Attributes, Ts...>(attributes);
  op->definition = reinterpret_cast<void (*)()>(&make_op_for<Attributes, Ts...>);
  return own_op(op);
}

}  // namespace WEFT_ISA

// In a compiled program the library stands in for this, and knows its name only as a key.
#ifndef WEFT_COMPILED
template <class Attributes, class... Ts> OpPtr define_op(const Attributes& attributes) {
  return make_op_for<Attributes, Ts...>(attributes);
}
#endif

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/op_with.ipp"
#endif
