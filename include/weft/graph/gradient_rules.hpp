#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weft/core/table.hpp"
#include "weft/graph/operation.hpp"

namespace weft::detail {

/// For each op type, the name of the rule that new ops take their gradient from.
struct GradientOverrides {
  static GradientOverrides only(std::string_view op_type, const std::string& rule) {
    GradientOverrides overrides;
    overrides.rules.add(op_type, rule);
    return overrides;
  }

  Table<std::string, std::string> rules;
};

/// The gradient rules that users have given a graph.
struct GradientRules {
  static constexpr std::string_view key = "gradient rules";
  using Rule = std::function<Gradients(const Operation&, const Gradients&)>;

  static void add(GraphStore& graph, const std::string& name, const Rule& rule) {
    if (name.empty()) fail("a gradient rule needs a name");
    if (graph.with<GradientRules>([&](GradientRules& table) { return table.rules.add(name, rule); })) return;
    fail<AlreadyExistsError>("a gradient rule is already registered as '", name, "'");
  }

  static Rule find(GraphStore& graph, const std::string& name) {
    return graph.with<GradientRules>([&](const GradientRules& table) {
      if (!table.rules.contains(name)) fail<NotFoundError>("no gradient rule is registered as '", name, "'");
      return table.rules.at(name);
    });
  }

  /// The pointer that Graph handles share. A rule may hold tensors, which keep their graph alive, so the last handle
  /// drops the rules to break that cycle.
  static std::shared_ptr<GraphStore> share(GraphStore& graph) {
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

  Table<std::string, Rule> rules;
  std::weak_ptr<GraphStore> handles;
};

}  // namespace weft::detail
