#pragma once

#include <utility>

#include "weft/graph/scoped.hpp"

namespace weft::detail {

WEFT_INLINE ScopeLink::ScopeLink(const Kind& kind, const GraphStore* graph)
    : kind_(kind), graph_(graph), outer_(std::exchange(innermost(), this)) {}

WEFT_INLINE ScopeLink::~ScopeLink() {
  ScopeLink** link = &innermost();
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

WEFT_INLINE ScopeLink* ScopeLink::innermost_of(const Kind& kind, const GraphStore* graph) {
  for (ScopeLink* scope = innermost(); scope != nullptr; scope = scope->outer_) {
    if (scope->graph_ == graph && scope->kind_.hash == kind.hash && scope->kind_.type == kind.type) return scope;
  }
  return nullptr;
}

WEFT_INLINE ScopeLink*& ScopeLink::innermost() {
  thread_local ScopeLink* scope = nullptr;
  return scope;
}

}  // namespace weft::detail
