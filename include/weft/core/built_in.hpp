#pragma once

#include <typeinfo>

#include "weft/core/config.hpp"

// The library cannot hold a template, only instances of it. library/ lists those, and a program reaches them here.
namespace weft::detail {

template <class T, class /*Parameter*/> struct Deferring {
  using type = T;
};

/// `T`, but dependent on a template's `Parameter`. Without that, a template that names `built_in<&f<T>>` for a fixed
/// `T` has every header-only program instantiate `f`, whether it uses the template or not.
template <class T, class Parameter> using Deferred = typename Deferring<T, Parameter>::type;

#ifdef WEFT_COMPILED

using AnyFunction = void (*)();

/// The function that the library lists under a key. If that has a copy for each instruction set, it is the CPU's best.
AnyFunction find_built_in(const std::type_info& key);

template <auto Function> struct BuiltIn {
  using Pointer = decltype(Function);

  operator Pointer() const {
    static const auto found = reinterpret_cast<Pointer>(find_built_in(typeid(BuiltIn)));
    return found;
  }
};

/// `built_in<&f<float>>(x)` calls an instance of a function template whose body is in an .ipp file.
template <auto Function> inline constexpr BuiltIn<Function> built_in{};

inline constexpr bool is_compiled = true;

#else

template <auto Function> inline constexpr auto built_in = Function;

inline constexpr bool is_compiled = false;

#endif

}  // namespace weft::detail
