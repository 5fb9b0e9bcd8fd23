#pragma once

#include <cmath>
#include <cstddef>

#include "weft/session/observer.hpp"

namespace weft::detail {

/// Fails a run at the first step that leaves a NaN or an infinity.
class NumericsCheck final : public Observer {
 public:
  explicit NumericsCheck(Observer* next) : next_(next) {}

  void before_steps() override {
    if (next_ != nullptr) next_->before_steps();
  }

  void after_step(const LoadedProgram& program, const Step& step, const Port* ports) override {
    for (const SlotRef& output : step.stored) {
      const VariableCell* cell = program.cells[output.index()];
      const bool has_value = cell == nullptr || cell->initialized || !step.initializes.empty();
      if (has_value) check(program.addresses[output.index()], output.dtype, output.shape);
    }
    const Node& node = *step.nodes.back();
    for (std::size_t i = 0; node.traits().dynamic && i < node.outputs.size(); ++i)
      check(ports[i].data, node.outputs[i].dtype, ports[i].shape);
    if (next_ != nullptr) show_step(*next_, program, step, ports);
  }

 private:
  static void check(const void* data, DType dtype, const Shape& shape) {
    if (dtype == DType::float32) check(static_cast<const float*>(data), shape);
    if (dtype == DType::float64) check(static_cast<const double*>(data), shape);
  }

  template <class T> static void check(const T* values, const Shape& shape) {
    const std::size_t count = count_of(shape);
    for (std::size_t i = 0; i < count; ++i) {
      if (std::isfinite(values[i])) continue;
      fail("element ", i, " of its result, of shape ", shape, ", is ", std::isnan(values[i]) ? "NaN" : "infinite");
    }
  }

  Observer* next_;
};

}  // namespace weft::detail
