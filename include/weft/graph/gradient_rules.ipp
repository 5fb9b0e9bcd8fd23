#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weft/graph/gradient_rules.hpp"

namespace weft::detail {

WEFT_INLINE GradientOverrides GradientOverrides::only(std::string_view op_type, const std::string& rule) {
  GradientOverrides overrides;
  overrides.rules.add(op_type, rule);
  return overrides;
}

WEFT_INLINE void GradientRules::add(GraphStore& graph, const std::string& name, const Rule& rule) {
  if (name.empty()) fail("a gradient rule needs a name");
  if (graph.with<GradientRules>([&](GradientRules& table) { return table.rules.add(name, rule); })) return;
  fail<AlreadyExistsError>("a gradient rule is already registered as '", name, "'");
}

WEFT_INLINE GradientRules::Rule GradientRules::find(GraphStore& graph, const std::string& name) {
  return graph.with<GradientRules>([&](const GradientRules& table) {
    if (!table.rules.contains(name)) fail<NotFoundError>("no gradient rule is registered as '", name, "'");
    return table.rules.at(name);
  });
}

WEFT_INLINE std::shared_ptr<GraphStore> GradientRules::share(GraphStore& graph) {
  return graph.with<GradientRules>([&](GradientRules& table) {
    if (auto shared = table.handles.lock()) return shared;
    std::shared_ptr<GraphStore> shared(&graph, [alive = graph.shared_from_this()](GraphStore* store) mutable {
      store->with<GradientRules>([](GradientRules& dying) { return std::exchange(dying.rules, {}); });
      alive.reset();
    });
    table.handles = shared;
    return shared;
  });
}

}  // namespace weft::detail
