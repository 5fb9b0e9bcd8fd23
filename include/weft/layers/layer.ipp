#pragma once

#include <string>

#include "weft/layers/layer.hpp"

namespace weft {

namespace detail {

WEFT_INLINE CallSite::CallSite(const AnyTensor& input, Location where)
    : as_default(Graph(*edge_of(input, where)->node->graph).as_default()),
      site(&default_store(), {site_of(default_store(), where)}) {}

WEFT_INLINE VariableScope layer_variable_scope(const std::string& kind, const std::string& name, Reuse reuse,
                                               Location where) {
  return VariableScope({name.empty() && reuse == Reuse::yes ? kind : name, where},
                       {.reuse = reuse, .default_name = kind});
}

WEFT_INLINE LayerScope::LayerScope(const AnyTensor& input, const char* kind, const std::string& name, Reuse reuse,
                                   Location where)
    : kind_(kind), where_(where), site_(input, where), variables_(layer_variable_scope(kind, name, reuse, where)) {}

WEFT_INLINE Dim LayerScope::positive(Dim size, const char* what) const {
  if (size < 1) fail(kind_, ": ", what, " must be positive, not ", size, " (at ", where_, ")");
  return size;
}

WEFT_INLINE Shape LayerScope::filter_shape(int axes, const SpatialSizes& kernel_size, Dim in, Dim out) const {
  return join_shapes(concerning(kind_, where_, [&] { return kernel_size.per_axis(axes, "kernel_size"); }), {in, out});
}

WEFT_INLINE Dim LayerScope::depth_of(const AnyTensor& input, int least, int most) const {
  const Shape shape = input.shape();
  if (shape.rank() < least || shape.rank() > most || shape[-1] == None) {
    fail(kind_, " needs an input with ", least == most ? "" : "at least ", least,
         " axes, of which the last has a known size, but '", input.name(), "' has shape ", shape, " (at ", where_, ")");
  }
  return shape[-1];
}

}  // namespace detail

}  // namespace weft
