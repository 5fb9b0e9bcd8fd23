#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "weft/core/dtype.hpp"
#include "weft/core/shape.hpp"
#include "weft/plugin/attribute.hpp"

// What the functions of a custom op see. These wrap the C interface, so they work alike in a program and a library.
namespace weft {

/// The elements of a tensor in row-major order, with its shape. It is valid during one call of `compute`.
template <class T> struct TensorView : std::span<T> {
  Shape shape;
};

namespace detail {

static_assert(max_rank == WEFT_PLUGIN_MAX_RANK && static_cast<int>(DType::boolean) == 5,
              "the C interface needs a new version");

inline Shape shape_from_abi(const WeftTensor& tensor) {
  if (tensor.rank < 0) return Shape::unknown();
  if (tensor.rank > max_rank) fail("a tensor has at most ", max_rank, " axes");
  return std::span(tensor.sizes, static_cast<std::size_t>(tensor.rank));
}

inline void shape_to_abi(const Shape& shape, WeftTensor& tensor) {
  tensor.rank = shape.rank();
  std::copy(shape.begin(), shape.end(), tensor.sizes);
}

template <class Item> std::string_view item_name(const Item& item) {
  if constexpr (requires { item.name(); }) {
    return item.name();
  } else {
    return item.name;
  }
}

/// The position of the item that has a name, or the number of items.
template <class Items> std::size_t find_named(const Items& items, std::string_view name) {
  std::size_t position = 0;
  while (position < items.size() && item_name(items[position]) != name) ++position;
  return position;
}

/// The position of the item that has a name; if none has, the error lists the names.
template <class Items> std::size_t position_named(const Items& items, std::string_view name, const char* kind) {
  const std::size_t position = find_named(items, name);
  if (position < items.size()) return position;
  std::string known;
  for (const auto& item : items) known += concat(known.empty() ? "" : ", ", item_name(item));
  fail<NotFoundError>("there is no ", kind, " '", name, "'; the ", kind, "s are: ", known.empty() ? "none" : known);
}

/// What both functions of an op can ask.
class CallContext {
 public:
  explicit CallContext(const WeftCall& call) : call_(call) {}

  /// The shape of an input, which in a shape function may be partly unknown.
  Shape input_shape(std::string_view name) const { return shape_from_abi(input_named(name)); }
  /// The dtype of an input.
  DType input_dtype(std::string_view name) const { return static_cast<DType>(input_named(name).dtype); }

  /// An attribute as a bool, a number, a string or string view, or a span or vector of `std::int64_t` or `double`.
  template <class T> T attribute(std::string_view name) const {
    const std::span all(call_.arguments.attributes, call_.arguments.attribute_count);
    return attribute_value<T>(all[position_named(all, name, "attribute")]);
  }

 protected:
  const WeftTensor& input_named(std::string_view name) const {
    const std::span all(call_.arguments.inputs, call_.arguments.input_count);
    return all[position_named(all, name, "input")];
  }
  std::size_t output_position(std::string_view name) const {
    return position_named(std::span(call_.arguments.outputs, call_.arguments.output_count), name, "output");
  }

  const WeftCall& call_;

 private:
  friend const WeftCall& abi_of(const CallContext& context) { return context.call_; }
};

}  // namespace detail

/// What the shape function of a custom op works with. It also has `input_shape(name)`, `input_dtype(name)` and
/// `attribute<T>(name)`.
class ShapeContext : public detail::CallContext {
 public:
  using CallContext::CallContext;

  /// Tells as much of an output's shape as the inputs' shapes do.
  void set_output_shape(std::string_view name, const Shape& shape) const {
    detail::shape_to_abi(shape, call_.arguments.outputs[output_position(name)]);
  }
};

/// What the `compute` function of a custom op works with. It also has `input_shape(name)`, `input_dtype(name)` and
/// `attribute<T>(name)`.
class ComputeContext : public detail::CallContext {
 public:
  using CallContext::CallContext;

  /// The elements of an input, which must be of type `T`.
  template <Element T> TensorView<const T> input(std::string_view name) const {
    const WeftTensor& tensor = input_named(name);
    require_dtype<T>(tensor);
    return view<const T>(tensor);
  }

  /// Memory for an output, every element of which must then be written.
  template <Element T> TensorView<T> allocate_output(std::string_view name, const Shape& shape) const {
    const std::size_t position = output_position(name);
    WeftTensor& output = call_.arguments.outputs[position];
    detail::shape_to_abi(shape, output);
    require_dtype<T>(output);
    // The host keeps the reason, and reports that in place of this error.
    if (call_.allocate(call_.host, position) == 0) detail::fail<Error>("cannot allocate output '", name, "'");
    return view<T>(output);
  }

 private:
  template <class T> static void require_dtype(const WeftTensor& tensor) {
    const auto dtype = static_cast<DType>(tensor.dtype);
    if (dtype != dtype_of<T>)
      detail::fail("'", tensor.name, "' is ", to_string(dtype), ", not ", to_string(dtype_of<T>));
  }

  template <class T> static TensorView<T> view(const WeftTensor& tensor) {
    const Shape shape = detail::shape_from_abi(tensor);
    return {{static_cast<T*>(tensor.data), static_cast<std::size_t>(shape.num_elements())}, shape};
  }
};

}  // namespace weft
