#pragma once

#include <typeinfo>

#include "weft/core/built_in.hpp"
#include "weft/graph/op_with.hpp"

namespace weft::detail {

/// Is told each function that the library holds. It is plain data, since code for several CPUs fills it.
struct BuiltInList {
  template <auto Function> void function() const {
    add(table, typeid(BuiltIn<Function>), reinterpret_cast<AnyFunction>(Function));
  }

  /// The op `OpFor<Attributes, Ts...>`.
  template <class Attributes, class... Ts> void op() const {
    add(table, typeid(BuiltIn<&define_op<Attributes, Ts...>>),
        reinterpret_cast<AnyFunction>(&make_op_for<Attributes, Ts...>));
  }

  /// Ops that take any dtype without being templates.
  template <class... Attributes> void untyped_ops() const { (op<Attributes>(), ...); }

  /// The op `OpFor<Attributes, T, More...>` for each `T` of a list.
  template <class Attributes, class... More, class... Ts> void ops(const DTypes<Ts...>& /*list*/) const {
    (op<Attributes, Ts, More...>(), ...);
  }

  void* table;
  void (*add)(void* table, const std::type_info& key, AnyFunction function);
};

template <class... Ts, class Visitor> void for_each_dtype(const DTypes<Ts...>& /*list*/, const Visitor& visitor) {
  (visitor(Ts{}), ...);
}

}  // namespace weft::detail
