#pragma once

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/cast.hpp"

namespace weft {

namespace detail {

template <class To, class From> class OpFor<Cast, To, From> final : public OpWith<Cast> {
 public:
  explicit OpFor(const Cast& given) : OpWith(given, "Cast", {given.to}, {.elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override { return Map{{&convert_elements<To, From>}}; }
  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<To> && Floating<From>) backward.give(0, add_cast<From, To>(backward.upstream_edge(), {}));
  }
};

}  // namespace detail

}  // namespace weft
