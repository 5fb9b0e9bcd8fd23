#pragma once

#include <tuple>
#include <utility>

#include "weft/graph/scoped.hpp"

namespace weft {
namespace detail {

/// The default of a member of a layer's options: what the innermost ArgScope has, or else the `fallback`, if any.
template <class Options, class Value, class... Fallback>
Value inherited(Value Options::* member, const Fallback&... fallback) {
  if (const Options* scoped = Scoped<Options>::find(nullptr)) return scoped->*member;
  return Value(fallback...);
}

}  // namespace detail

namespace layers {

/// The keyword arguments of a layer.
template <class Options>
concept LayerOptions = Options::has_scoped_defaults;

/// Slim's `arg_scope`. While it lives, options of these types that this thread writes have these values as their
/// defaults, apart from `name`. Scopes nest, since the options of an inner one start from those of the outer.
template <LayerOptions... Options> class ArgScope {
 public:
  /// Makes `defaults` the starting values of options of their types, on this thread.
  explicit ArgScope(Options... defaults) : scopes_(std::move(defaults)...) {}

 private:
  template <class One> struct Entry : detail::Scoped<One> {
    explicit Entry(One&& defaults) : detail::Scoped<One>(nullptr, std::move(defaults)) {}
  };
  std::tuple<Entry<Options>...> scopes_;
};

}  // namespace layers
}  // namespace weft
