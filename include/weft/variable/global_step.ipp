#pragma once

#include <cstdint>
#include <string>

#include "weft/variable/global_step.hpp"

namespace weft::train {

WEFT_INLINE AnyVariable get_global_step(Location where) {
  const auto listed = get_collection<AnyVariable>(GraphKeys::global_step);
  if (listed.size() > 1) detail::fail("the graph has ", listed.size(), " global steps (at ", where, ")");
  const detail::Node* node =
      listed.empty() ? detail::default_store().find("global_step") : detail::edge_of(listed[0])->node;
  if (node == nullptr) return {};
  if (!node->traits().is_variable || node->output()->shape != Shape{} ||
      (node->output()->dtype != DType::int64 && node->output()->dtype != DType::int32)) {
    detail::fail("the global step '", node->name, "' must be a scalar integer variable (at ", where, ")");
  }
  return detail::Handles::wrap<AnyVariable>(node->output());
}

WEFT_INLINE ScalarVariable<std::int64_t> create_global_step(Location where) {
  if (get_global_step(where)) detail::fail<AlreadyExistsError>("the graph has a global step already (at ", where, ")");
  const GetVariableOptions options{
      .trainable = false,
      .regularizer = [](const AnyTensor& /*step*/) { return AnyTensor(); },
      .collections = {std::string(GraphKeys::global_variables), std::string(GraphKeys::global_step)}};
  return get_variable<std::int64_t>("global_step", Shape{}, zeros_initializer(), options, where);
}

WEFT_INLINE ScalarVariable<std::int64_t> get_or_create_global_step(Location where) {
  const AnyVariable step = get_global_step(where);
  return step ? step.as<std::int64_t, detail::rank_zero>(where) : create_global_step(where);
}

}  // namespace weft::train
