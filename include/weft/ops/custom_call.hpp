#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/plugin/definition.hpp"
#include "weft/plugin/failure.hpp"

namespace weft::detail {

/// The host's side of the C interface, for one node with its input shapes. Calls allocate nothing themselves.
class CustomCall {
 public:
  CustomCall(const OpDefinition& definition, const List<DType>& input_dtypes, const Shapes& input_shapes,
             const List<DType>& output_dtypes, const std::vector<Attribute>& attributes)
      : definition_(&definition), allocated_(output_dtypes.size()) {
    const auto describe = [](const OpArgument& argument, DType dtype) {
      return WeftTensor{argument.name.c_str(), static_cast<std::int32_t>(dtype), -1, {}, nullptr};
    };
    for (std::size_t i = 0; i < input_dtypes.size(); ++i) {
      shape_to_abi(input_shapes[i], inputs_.emplace_back(describe(definition.inputs[i], input_dtypes[i])));
    }
    for (std::size_t i = 0; i < output_dtypes.size(); ++i)
      outputs_.push_back(describe(definition.outputs[i], output_dtypes[i]));
    for (const Attribute& attribute : attributes) attributes_.push_back(to_abi(attribute));
  }

  static bool is_dynamic(const OpDefinition& definition) {
    return !definition.shape || definition.has_data_dependent_shapes;
  }

  /// Runs the shape function; `compute` is then held to what it said.
  const Shapes& infer() {
    if (definition_->shape) call<ShapeContext>(definition_->shape);
    for (const WeftTensor& output : outputs_) promised_.push_back(shape_from_abi(output));
    return promised_;
  }

  void operator()(const Frame& frame) {
    frame_ = &frame;
    for (std::size_t i = 0; i < inputs_.size(); ++i) inputs_[i].data = const_cast<void*>(frame.input<void>(i));
    allocated_.assign(outputs_.size(), false);
    call<ComputeContext>(definition_->compute);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (!allocated_[i]) fail<FailedPreconditionError>("compute did not allocate output '", outputs_[i].name, "'");
    }
  }

 private:
  template <class Context, class Function> void call(const Function& function) {
    const WeftCall raw{
        {inputs_.data(), inputs_.size(), outputs_.data(), outputs_.size(), attributes_.data(), attributes_.size()},
        this,
        &on_allocate,
        &on_failure};
    error_ = nullptr;
    attempt([&] { function(Context(raw)); });
    if (error_) std::rethrow_exception(error_);
  }

  /// No exception may unwind through a library's frames, so the first waits until the call has returned.
  template <class Action> bool attempt(const Action& action) noexcept {
    try {
      action();
      return true;
    } catch (...) {
      if (!error_) error_ = std::current_exception();
      return false;
    }
  }

  void allocate(std::size_t i) {
    if (frame_ == nullptr || i >= outputs_.size()) fail("only compute can allocate, and only the op's outputs");
    WeftTensor& output = outputs_[i];
    if (allocated_[i]) fail<FailedPreconditionError>("compute allocated output '", output.name, "' twice");
    const Shape shape = shape_from_abi(output);
    if (!shape.is_fully_defined()) fail("cannot allocate output '", output.name, "' with shape ", shape);
    if (!shape.is_compatible_with(promised_[i])) {
      fail("compute gave output '", output.name, "' shape ", shape, ", but the shape function said ", promised_[i]);
    }
    output.data = !is_dynamic(*definition_)
                      ? frame_->output<void>(i)
                      : visit_dtype(static_cast<DType>(output.dtype),
                                    [&]<class T>(T /*zero*/) -> void* { return frame_->allocate<T>(i, shape); });
    allocated_[i] = true;
  }

  static std::int32_t on_allocate(void* host, std::size_t output) noexcept {
    auto* self = static_cast<CustomCall*>(host);
    return self->attempt([&] { self->allocate(output); }) ? 1 : 0;
  }

  static void on_failure(void* host, std::int32_t kind, const char* text) noexcept {
    static_cast<CustomCall*>(host)->attempt(
        [&] { FailureKinds::raise(kind, text == nullptr ? "the op failed" : text); });
  }

  const OpDefinition* definition_;
  List<WeftTensor> inputs_, outputs_;
  List<WeftAttribute> attributes_;
  Shapes promised_;
  List<bool> allocated_;
  const Frame* frame_ = nullptr;
  std::exception_ptr error_;
};

}  // namespace weft::detail
