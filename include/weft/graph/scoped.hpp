#pragma once

#include <utility>

namespace weft::detail {

class GraphStore;

/// A setting that holds for one graph on one thread while this object lives. The innermost one wins.
template <class Setting> class Scoped {
 public:
  Scoped(const GraphStore* graph, Setting setting)
      : graph_(graph), setting_(std::move(setting)), outer_(std::exchange(innermost(), this)) {}

  ~Scoped() {
    Scoped** link = &innermost();
    while (*link != nullptr && *link != this) link = &(*link)->outer_;
    if (*link == this) *link = outer_;
  }

  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

  /// The setting in force for a graph, or null.
  static Setting* find(const GraphStore* graph) {
    for (Scoped* scope = innermost(); scope != nullptr; scope = scope->outer_) {
      if (scope->graph_ == graph) return &scope->setting_;
    }
    return nullptr;
  }

  /// A copy of the setting in force, or of the default one.
  static Setting current(const GraphStore* graph) {
    const Setting* setting = find(graph);
    return setting == nullptr ? Setting{} : *setting;
  }

  Setting& operator*() const { return setting_; }
  Setting* operator->() const { return &setting_; }

 private:
  static Scoped*& innermost() {
    thread_local Scoped* scope = nullptr;
    return scope;
  }

  const GraphStore* graph_;
  mutable Setting setting_;
  Scoped* outer_;
};

}  // namespace weft::detail
