#pragma once

#include <cstddef>
#include <typeinfo>
#include <utility>

#include "weft/core/config.hpp"

namespace weft::detail {

class GraphStore;

/// A link in this thread's chain of open scopes. The chain has no type, so that shared libraries all see the same one.
class ScopeLink {
 public:
  ScopeLink(const ScopeLink&) = delete;
  ScopeLink& operator=(const ScopeLink&) = delete;

 protected:
  /// Across shared libraries types are compared by name, which the hash mostly spares.
  struct Kind {
    const std::type_info& type;
    std::size_t hash = type.hash_code();
  };

  ScopeLink(const Kind& kind, const GraphStore* graph);

  ~ScopeLink();

  static ScopeLink* innermost_of(const Kind& kind, const GraphStore* graph);

 private:
  static ScopeLink*& innermost();

  const Kind& kind_;
  const GraphStore* graph_;
  ScopeLink* outer_;
};

/// A setting that holds for one graph on one thread while this object lives. The innermost one wins.
template <class Setting> class Scoped : ScopeLink {
 public:
  Scoped(const GraphStore* graph, Setting setting) : ScopeLink(kind(), graph), setting_(std::move(setting)) {}

  /// The setting in force for a graph, or null.
  static Setting* find(const GraphStore* graph) {
    ScopeLink* scope = innermost_of(kind(), graph);
    return scope == nullptr ? nullptr : &static_cast<Scoped*>(scope)->setting_;
  }

  /// A copy of the setting in force, or of the default one.
  static Setting current(const GraphStore* graph) {
    const Setting* setting = find(graph);
    return setting == nullptr ? Setting{} : *setting;
  }

  Setting& operator*() const { return setting_; }
  Setting* operator->() const { return &setting_; }

 private:
  static const Kind& kind() {
    static const Kind own{typeid(Setting)};
    return own;
  }

  mutable Setting setting_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/scoped.ipp"
#endif
