#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "weft/core/table.hpp"
#include "weft/graph/operation.hpp"

namespace weft::detail {

/// For each op type, the name of the rule that new ops take their gradient from.
struct GradientOverrides {
  static GradientOverrides only(std::string_view op_type, const std::string& rule);

  Table<std::string, std::string> rules;
};

/// The gradient rules that users have given a graph.
struct GradientRules {
  static constexpr std::string_view key = "gradient rules";
  using Rule = std::function<Gradients(const Operation&, const Gradients&)>;

  static void add(GraphStore& graph, const std::string& name, const Rule& rule);

  static Rule find(GraphStore& graph, const std::string& name);

  /// The pointer that Graph handles share. A rule may hold tensors, which keep their graph alive, so the last handle
  /// drops the rules to break that cycle.
  static std::shared_ptr<GraphStore> share(GraphStore& graph);

  Table<std::string, Rule> rules;
  std::weak_ptr<GraphStore> handles;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/gradient_rules.ipp"
#endif
