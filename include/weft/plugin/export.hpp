// All that the source of an op library includes. It needs only the standard library.
#pragma once

#include "weft/system/hide_macros.hpp"

#include <cstdint>
#include <exception>
#include <list>
#include <new>
#include <stdexcept>
#include <utility>
#include <vector>

#include "weft/plugin/definition.hpp"
#include "weft/plugin/failure.hpp"

namespace weft::detail {

/// Calls one of an op's functions, and turns what it throws into a failure of the call.
template <class Context, auto Function> void call_for_host(const void* self, const WeftCall* call) noexcept {
  try {
    (static_cast<const OpDefinition*>(self)->*Function)(Context(*call));
  } catch (const std::bad_alloc& error) {
    constexpr std::int32_t resource_exhausted = 5;
    call->fail(call->host, resource_exhausted, error.what());
  } catch (const std::exception& error) {
    call->fail(call->host, FailureKinds::number_of(error), error.what());
  } catch (...) {
    call->fail(call->host, 0, "the op threw something that is no std::exception");
  }
}

/// Some definitions with their description in C.
class ExportedLibrary {
 public:
  explicit ExportedLibrary(std::vector<OpDefinition> definitions) : definitions_(std::move(definitions)) {
    for (const OpDefinition& op : definitions_) {
      std::vector<WeftAttribute>& attributes = attributes_.emplace_back();
      for (const Attribute& attribute : op.attributes) attributes.push_back(to_abi(attribute));
      ops_.push_back({op.name.c_str(),
                      {declare(op.inputs), op.inputs.size(), declare(op.outputs), op.outputs.size(), attributes.data(),
                       attributes.size()},
                      op.has_data_dependent_shapes,
                      op.gradient.empty() ? nullptr : op.gradient.c_str(),
                      &op,
                      op.shape ? &call_for_host<ShapeContext, &OpDefinition::shape> : nullptr,
                      op.compute ? &call_for_host<ComputeContext, &OpDefinition::compute> : nullptr});
    }
    library_ = {WEFT_PLUGIN_VERSION, ops_.data(), ops_.size()};
  }
  ExportedLibrary(const ExportedLibrary&) = delete;
  ExportedLibrary& operator=(const ExportedLibrary&) = delete;
  ~ExportedLibrary() = default;

  const WeftLibrary* get() const { return &library_; }

 private:
  WeftTensor* declare(const std::vector<OpArgument>& arguments) {
    std::vector<WeftTensor>& tensors = tensors_.emplace_back();
    for (const OpArgument& argument : arguments) {
      tensors.push_back(
          {argument.name.c_str(), argument.dtype ? static_cast<std::int32_t>(*argument.dtype) : -1, -1, {}, nullptr});
    }
    return tensors.data();
  }

  std::vector<OpDefinition> definitions_;
  std::list<std::vector<WeftTensor>> tensors_;
  std::list<std::vector<WeftAttribute>> attributes_;
  std::vector<WeftOp> ops_;
  WeftLibrary library_{};
};

}  // namespace weft::detail

#ifdef _WIN32
#define WEFT_EXPORTED __declspec(dllexport)
#else
#define WEFT_EXPORTED [[gnu::visibility("default")]]
#endif

/// Makes the listed `OpDefinition`s the ops of this shared library; write it once, outside any namespace.
#define WEFT_OP_LIBRARY(...)                                                                            \
  extern "C" WEFT_EXPORTED const WeftLibrary* weft_op_library() noexcept {                              \
    try {                                                                                               \
      static const weft::detail::ExportedLibrary library(std::vector<weft::OpDefinition>{__VA_ARGS__}); \
      return library.get();                                                                             \
    } catch (...) {                                                                                     \
      return nullptr;                                                                                   \
    }                                                                                                   \
  }

#include "weft/system/restore_macros.hpp"
