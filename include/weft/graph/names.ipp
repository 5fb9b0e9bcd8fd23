#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "weft/graph/names.hpp"

namespace weft {

namespace detail {

WEFT_INLINE Location site_of(const GraphStore& graph, Location where) {
  return Scoped<Site>::current(&graph).location.value_or(where);
}

WEFT_INLINE std::string scoped_name(const GraphStore& graph, std::string_view name, Location where) {
  const auto may_start = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
  };
  const auto may_follow = [&](char c) { return may_start(c) || c == '_' || c == '-' || c == '/'; };
  const std::string full = name.ends_with('/') ? std::string(name.substr(0, name.size() - 1))
                                               : concat(Scoped<NamePrefix>::current(&graph).text, name);
  if (full.empty() || !may_start(full[0]) || !std::all_of(full.begin(), full.end(), may_follow)) {
    fail("'", name, "' is not a valid name: it must start with a letter, digit or '.', and may go on with those, ",
         "'_', '-' and '/' (at ", site_of(graph, where), ")");
  }
  return full;
}

WEFT_INLINE NamePrefix open_scope(GraphStore& graph, Name name) {
  if (name.text().empty()) return {};
  const std::string full = scoped_name(graph, name.text(), name.location());
  return {(name.text().ends_with('/') ? full : graph.unique_name(full)) + '/'};
}

WEFT_INLINE OpScope::OpScope(GraphStore& graph, Name name)
    : site_(&graph, {site_of(graph, name.location())}), prefix_(&graph, open_scope(graph, name)) {}

}  // namespace detail

WEFT_INLINE NameScope::NameScope(Name name)
    : graph_(get_default_graph()), prefix_(&store_of(graph_), detail::open_scope(store_of(graph_), name)) {}

}  // namespace weft
