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

using AnyFunction = void (*)();

#ifdef WEFT_COMPILED

// Compilers give some templates and lambdas different symbols, so a program fails to link to another's library.
#ifdef __clang__
#define WEFT_SAME_COMPILER needs_weft_built_by_clang
#elif defined(_MSC_VER)
#define WEFT_SAME_COMPILER needs_weft_built_by_msvc
#else
#define WEFT_SAME_COMPILER needs_weft_built_by_gcc
#endif

inline namespace WEFT_SAME_COMPILER {
/// The function that the library lists under a key. If that has a copy for each instruction set, it is the CPU's best.
AnyFunction find_built_in(const std::type_info& key);
}  // namespace WEFT_SAME_COMPILER

template <class Key, class Pointer> struct LookedUp {
  operator Pointer() const {
    static const auto found = reinterpret_cast<Pointer>(find_built_in(typeid(LookedUp)));
    return found;
  }
};

// Clang's debug information for a template holds the addresses among its arguments, and so would ask the linker for a
// body that is not there. So this type stays incomplete, and `built_in` has no debug information.
template <auto Function> struct AddressOf;

template <auto Function> using BuiltIn = LookedUp<AddressOf<Function>, decltype(Function)>;

/// `built_in<&f<float>>(x)` calls an instance of a function template whose body is in an .ipp file.
template <auto Function>
#ifdef __clang__
[[gnu::nodebug]]
#endif
inline constexpr BuiltIn<Function>
    built_in{};

inline constexpr bool is_compiled = true;

#else

template <auto Function> inline constexpr auto built_in = Function;

inline constexpr bool is_compiled = false;

#endif

}  // namespace weft::detail
