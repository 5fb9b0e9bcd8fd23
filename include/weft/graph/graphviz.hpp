#pragma once

#include <string>
#include <string_view>

#include "weft/graph/graph.hpp"

namespace weft {
namespace detail {

/// Text for a Graphviz label, in which a user's op name stays text.
std::string escaped_label(std::string_view text);

}  // namespace detail

/// The graph in Graphviz's `dot` language. Control edges are dashed, and the ops of branches and loop bodies grey.
std::string to_graphviz(const Graph& graph = get_default_graph());

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/graphviz.ipp"
#endif
