#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <vector>

#include "weft/graph/collections.hpp"
#include "weft/graph/control.hpp"
#include "weft/graph/operand.hpp"
#include "weft/ops/subscript.hpp"
#include "weft/session/session.hpp"
#include "weft/variable/update_loop.hpp"
#include "weft/variable/variable_ops.hpp"
#include "weft/variable/variable_scatter.hpp"

namespace weft {

/// The keyword arguments of a Variable.
struct VariableOptions {
  std::string name{};
  /// Whether optimizers change it.
  bool trainable = true;
  /// The collections that it joins, besides that of the trainable variables.
  std::vector<std::string> collections{std::string(GraphKeys::global_variables)};
};

namespace detail {

/// Adds a variable and its initializer. `initial_value` builds that tensor, inside the variable's name scope.
Edge add_variable(GraphStore& graph, const Closure<Edge()>& initial_value, const VariableOptions& options, Name name);

}  // namespace detail

/// A tensor whose value a session keeps between runs. As an operand it is the value from before the run.
template <Element T, Dim... Dims> class Variable : public Tensor<T, Dims...> {
  using Value = Tensor<T, Dims...>;

 public:
  /// An empty handle, which tests false.
  Variable() = default;

  /// A new variable that starts from a number, an array or a tensor of fully defined shape.
  template <detail::TensorOrValue X>
  explicit Variable(const X& initial_value, const VariableOptions& options = {}, Location where = {}) {
    detail::GraphStore& graph = detail::graph_among(where, initial_value);
    const auto initial = [&] {
      return detail::edge_of(Value(detail::to_tensor<T>(graph, initial_value, "initial_value"), where));
    };
    detail::Handles::point(
        *this, detail::add_variable(graph, initial, options, Name(options.name, where).value_or("Variable")), false);
  }

  /// The same variable under another static shape.
  template <Dim... Others>
    requires std::convertible_to<Tensor<T, Others...>, Value>
  Variable(const Variable<T, Others...>& other, Location where = {}) : Value(other, where) {}

  /// The operation that sets the variable to its initial value.
  Operation initializer() const { return Operation(*info().initializer); }
  /// The tensor that the initializer assigns.
  Value initial_value() const { return wrap(info().initial_value); }
  /// The value if there is one, and otherwise the initial value.
  Value initialized_value(Location where = {}) const { return wrap(detail::add_initialized_value(edge(where), where)); }
  /// Whether optimizers change it.
  bool trainable() const { return info().trainable; }

  /// Sets the value in a session without adding to the graph.
  template <detail::HostValue A>
  void load(const A& value, Session& session = get_default_session(), Location where = {}) const {
    session.run(initializer(), {{initial_value(), value}}, where);
  }

  /// The value after those writes of the run that were built before this call.
  Value read_value(Name name = {}) const {
    return wrap(detail::read_variable(edge(name.location()), name.value_or("read")));
  }

  /// A tensor that, when run, sets the variable and gives its new value.
  template <detail::TensorOrValue X> Value assign(const X& value, Name name = {}) const {
    return wrap(detail::add_assign(edge(name.location()), operand(value, name), name));
  }
  /// The same for a value in braces.
  Value assign(const xt::xarray<T>& value, Name name = {}) const { return assign<xt::xarray<T>>(value, name); }

  /// A tensor that, when run, adds to the variable and gives its new value.
  template <detail::TensorOrValue X> Value assign_add(const X& delta, Name name = {}) const {
    return update<detail::Add>("AssignAdd", operand(delta, name), name);
  }

  /// A tensor that, when run, subtracts from the variable and gives its new value.
  template <detail::TensorOrValue X> Value assign_sub(const X& delta, Name name = {}) const {
    return update<detail::Sub>("AssignSub", operand(delta, name), name);
  }

  // Each scatter is a tensor that, when run, writes some slices in place and gives the variable's new value. `updates`
  // has a slice for each index, or is a scalar.

  /// Replaces the rows at `indices`; of equal indices, the last wins.
  template <detail::IndexOperand Indices = std::initializer_list<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_update(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::update>(false, indices, updates, name);
  }
  /// Adds to the rows at `indices`.
  template <detail::IndexOperand Indices = std::initializer_list<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_add(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::add>(false, indices, updates, name);
  }
  /// Subtracts from the rows at `indices`.
  template <detail::IndexOperand Indices = std::initializer_list<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_sub(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::sub>(false, indices, updates, name);
  }
  /// Multiplies the rows at `indices`.
  template <detail::IndexOperand Indices = std::initializer_list<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_mul(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::mul>(false, indices, updates, name);
  }
  /// Lowers the rows at `indices` to at most the `updates`.
  template <detail::IndexOperand Indices = std::initializer_list<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_min(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::min>(false, indices, updates, name);
  }
  /// Raises the rows at `indices` to at least the `updates`.
  template <detail::IndexOperand Indices = std::initializer_list<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_max(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::max>(false, indices, updates, name);
  }

  /// Replaces the slices at the coordinates in `indices`; of equal indices, the last wins.
  template <detail::IndexOperand Indices = xt::xarray<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_nd_update(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::update>(true, indices, updates, name);
  }
  /// Adds to the slices at the coordinates in `indices`.
  template <detail::IndexOperand Indices = xt::xarray<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_nd_add(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::add>(true, indices, updates, name);
  }
  /// Subtracts from the slices at the coordinates in `indices`.
  template <detail::IndexOperand Indices = xt::xarray<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_nd_sub(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::sub>(true, indices, updates, name);
  }
  /// Multiplies the slices at the coordinates in `indices`.
  template <detail::IndexOperand Indices = xt::xarray<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_nd_mul(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::mul>(true, indices, updates, name);
  }
  /// Lowers the slices at the coordinates in `indices` to at most the `updates`.
  template <detail::IndexOperand Indices = xt::xarray<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_nd_min(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::min>(true, indices, updates, name);
  }
  /// Raises the slices at the coordinates in `indices` to at least the `updates`.
  template <detail::IndexOperand Indices = xt::xarray<int>, detail::TensorOrValue X = xt::xarray<T>>
  Value scatter_nd_max(const Indices& indices, const X& updates, Name name = {}) const {
    return scatter<detail::Combine::max>(true, indices, updates, name);
  }

 private:
  detail::Edge edge(Location where) const { return detail::edge_of(*this, where); }
  const detail::VariableOp& info() const { return detail::VariableOp::of(detail::edge_of(*this)); }
  static Value wrap(detail::Edge tensor) { return detail::Handles::wrap<Value>(tensor); }

  template <class X> detail::Edge operand(const X& value, Name name) const {
    static_assert(detail::static_shape_of<X>.is_compatible_with(Value::static_shape),
                  "weft: the value's shape differs from the variable's");
    return detail::to_edge<T>(*edge(name.location())->node->graph, value, name.location());
  }

  template <detail::Combine How, class Indices, class X>
  Value scatter(bool has_coordinates, const Indices& indices, const X& updates, Name name) const {
    static_assert(Numeric<T> || How == detail::Combine::update, "weft: a bool variable has no arithmetic");
    return wrap(detail::scatter_variable<T>(edge(name.location()), {How, has_coordinates}, indices, updates, name));
  }

  template <class Op> Value update(const char* type, detail::Edge delta, Name name) const {
    static_assert(Numeric<T>, "weft: a bool variable has no arithmetic");
    const detail::Loop loop = detail::built_in<&detail::update_loop<T, Op>>();
    return detail::add_op<Value>(detail::make_op<detail::Assign>(type, dtype_of<T>, detail::Use::update, loop),
                                 {edge(name.location()), delta}, name);
  }
};

template <detail::Number U>
Variable(const U&, const VariableOptions& = {}) -> Variable<detail::ElementFor<U>, detail::rank_zero>;
template <detail::Array A> Variable(const A&, const VariableOptions& = {}) -> Variable<detail::ElementOf<A>>;
template <Element T, Dim... Dims>
Variable(const Tensor<T, Dims...>&, const VariableOptions& = {}) -> Variable<T, Dims...>;

/// A variable of rank 0.
template <Element T> using ScalarVariable = Variable<T, detail::rank_zero>;

/// A variable whose dtype is known only at run time.
class AnyVariable : public AnyTensor {
 public:
  /// An empty handle, which tests false.
  AnyVariable() = default;
  /// A handle to `variable` that forgets its dtype and shape.
  template <Element T, Dim... Dims> AnyVariable(const Variable<T, Dims...>& variable) : AnyTensor(variable) {}

  /// The operation that sets the variable to its initial value.
  Operation initializer() const { return Operation(*detail::VariableOp::of(detail::edge_of(*this)).initializer); }
  /// Whether optimizers change it.
  bool trainable() const { return detail::VariableOp::of(detail::edge_of(*this)).trainable; }

  /// This variable with its dtype, and optionally its shape, in the type; throws if it has another.
  template <Element T, Dim... Dims> Variable<T, Dims...> as(Location where = {}) const {
    return detail::Handles::wrap<Variable<T, Dims...>>(detail::edge_of(AnyTensor::as<T, Dims...>(where)));
  }
};

/// `variable.assign(value)`.
template <Element T, Dim... Dims, detail::TensorOrValue X>
Tensor<T, Dims...> assign(const Variable<T, Dims...>& variable, const X& value, Name name = {}) {
  return variable.assign(value, name);
}

/// `variable.assign_add(delta)`.
template <Numeric T, Dim... Dims, detail::TensorOrValue X>
Tensor<T, Dims...> assign_add(const Variable<T, Dims...>& variable, const X& delta, Name name = {}) {
  return variable.assign_add(delta, name);
}

/// `variable.assign_sub(delta)`.
template <Numeric T, Dim... Dims, detail::TensorOrValue X>
Tensor<T, Dims...> assign_sub(const Variable<T, Dims...>& variable, const X& delta, Name name = {}) {
  return variable.assign_sub(delta, name);
}

/// `variable.scatter_update(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_update(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                                  Name name = {}) {
  return variable.scatter_update(indices, updates, name);
}

/// `variable.scatter_add(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_add(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                               Name name = {}) {
  return variable.scatter_add(indices, updates, name);
}

/// `variable.scatter_sub(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_sub(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                               Name name = {}) {
  return variable.scatter_sub(indices, updates, name);
}

/// `variable.scatter_mul(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_mul(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                               Name name = {}) {
  return variable.scatter_mul(indices, updates, name);
}

/// `variable.scatter_min(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_min(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                               Name name = {}) {
  return variable.scatter_min(indices, updates, name);
}

/// `variable.scatter_max(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_max(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                               Name name = {}) {
  return variable.scatter_max(indices, updates, name);
}

/// `variable.scatter_nd_update(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_nd_update(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                                     Name name = {}) {
  return variable.scatter_nd_update(indices, updates, name);
}

/// `variable.scatter_nd_add(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_nd_add(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                                  Name name = {}) {
  return variable.scatter_nd_add(indices, updates, name);
}

/// `variable.scatter_nd_sub(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_nd_sub(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                                  Name name = {}) {
  return variable.scatter_nd_sub(indices, updates, name);
}

/// `variable.scatter_nd_mul(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_nd_mul(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                                  Name name = {}) {
  return variable.scatter_nd_mul(indices, updates, name);
}

/// `variable.scatter_nd_min(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_nd_min(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                                  Name name = {}) {
  return variable.scatter_nd_min(indices, updates, name);
}

/// `variable.scatter_nd_max(indices, updates)`.
template <Element T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> scatter_nd_max(const Variable<T, Dims...>& variable, const Indices& indices, const X& updates,
                                  Name name = {}) {
  return variable.scatter_nd_max(indices, updates, name);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/variable/variable.ipp"
#endif
