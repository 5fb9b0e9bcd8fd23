// Loads custom ops from shared libraries. Before glibc 2.34, a program that includes this links to libdl.
#pragma once

#include "weft/system/hide_macros.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/ops/custom.hpp"
#include "weft/system/folder.hpp"
#include "weft/system/shared_library.hpp"

namespace weft {
namespace detail {

/// A list that a library describes.
template <class Item> std::span<const Item> imported_list(const Item* items, std::size_t count) {
  if (items == nullptr && count != 0) fail("a list of ", count, " items has no address");
  return {items, count};
}

inline std::string imported_text(const char* text) { return text == nullptr ? "" : text; }

inline std::vector<OpArgument> imported_arguments(const WeftTensor* tensors, std::size_t count) {
  std::vector<OpArgument> arguments;
  for (const WeftTensor& tensor : imported_list(tensors, count)) {
    arguments.push_back({imported_text(tensor.name)});
    if (tensor.dtype < -1 || tensor.dtype > static_cast<int>(DType::boolean))
      fail("'", arguments.back().name, "' has the unknown dtype ", tensor.dtype);
    if (tensor.dtype >= 0) arguments.back().dtype = static_cast<DType>(tensor.dtype);
  }
  return arguments;
}

inline Attribute imported_attribute(const WeftAttribute& attribute) {
  const std::string name = imported_text(attribute.name);
  if (attribute.type < 0 || attribute.type > static_cast<int>(AttributeType::reals))
    fail("attribute '", name, "' has the unknown type ", attribute.type);
  const auto type = static_cast<AttributeType>(attribute.type);
  if (attribute.has_value == 0) return {name, type};
  if (imported_list(static_cast<const char*>(attribute.elements), attribute.count).empty() &&
      type < AttributeType::string) {
    fail("the default of attribute '", name, "' is empty");
  }
  switch (type) {
    case AttributeType::boolean: return {name, attribute_value<bool>(attribute)};
    case AttributeType::integer: return {name, attribute_value<std::int64_t>(attribute)};
    case AttributeType::real: return {name, attribute_value<double>(attribute)};
    case AttributeType::string: return {name, attribute_value<std::string>(attribute)};
    case AttributeType::integers: return {name, attribute_value<std::vector<std::int64_t>>(attribute)};
    default: return {name, attribute_value<std::vector<double>>(attribute)};
  }
}

/// The definition's functions hold the handle, so the library stays loaded for as long as a graph can call them.
inline OpDefinition imported_op(const WeftOp& op, const std::shared_ptr<void>& handle) {
  const WeftSignature& signature = op.signature;
  OpDefinition definition{.name = imported_text(op.name),
                          .inputs = imported_arguments(signature.inputs, signature.input_count),
                          .outputs = imported_arguments(signature.outputs, signature.output_count),
                          .has_data_dependent_shapes = op.has_data_dependent_shapes != 0,
                          .gradient = imported_text(op.gradient)};
  for (const WeftAttribute& attribute : imported_list(signature.attributes, signature.attribute_count)) {
    definition.attributes.push_back(imported_attribute(attribute));
  }
  const auto calling = [&](auto function) {
    return [handle, function, self = op.self](const CallContext& context) { function(self, &abi_of(context)); };
  };
  if (op.shape != nullptr) definition.shape = calling(op.shape);
  if (op.compute != nullptr) definition.compute = calling(op.compute);
  return definition;
}

inline std::vector<OpDefinition> import_library(const std::string& path) {
  if (!path_exists(path)) fail<NotFoundError>("there is no such file");
  std::string cause;
  // An absolute path keeps the system from searching its own folders.
  void* opened = open_library(system_path(real_path(path)), cause);
  if (opened == nullptr) fail("it is no shared library that this program can load: ", cause);
  const std::shared_ptr<void> handle(opened, close_library);

  const auto describe = reinterpret_cast<const WeftLibrary* (*)()>(find_symbol(opened, "weft_op_library"));
  if (describe == nullptr) fail("it is no weft op library; its source needs WEFT_OP_LIBRARY(...)");
  const WeftLibrary* library = describe();
  if (library == nullptr) fail<FailedPreconditionError>("it failed to define its ops");
  if (library->version != WEFT_PLUGIN_VERSION) {
    fail<FailedPreconditionError>("it was built for version ", library->version,
                                  " of the plugin interface, but this weft has version ", WEFT_PLUGIN_VERSION,
                                  "; rebuild it");
  }
  std::vector<OpDefinition> ops;
  for (const WeftOp& op : imported_list(library->ops, library->op_count)) ops.push_back(imported_op(op, handle));
  return ops;
}

}  // namespace detail

/// Loads the ops of a shared library, which stays loaded while the result, one of its ops or a graph uses it.
inline OpLibrary load_op_library(const Path& path, Location where = {}) {
  const std::string subject = detail::concat("cannot load op library '", path.string(), "'");
  return OpLibrary(detail::concerning(subject, where, [&] { return detail::import_library(path); }), where);
}

}  // namespace weft

#include "weft/system/restore_macros.hpp"
