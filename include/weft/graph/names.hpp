#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "weft/graph/graph.hpp"

namespace weft {

/// The optional name of a new op. As a default argument it also notes the caller's line.
class Name {
 public:
  /// No name, so that the op takes its default one.
  constexpr Name(Location where = {}) : location_(where) {}
  /// The name `text`, which must outlive this object.
  template <std::convertible_to<std::string_view> Text>
  constexpr Name(const Text& text, Location where = {}) : text_(text), location_(where) {}

  /// The name, which is empty if none was given.
  constexpr std::string_view text() const { return text_; }
  /// The line that asked for the op.
  constexpr Location location() const { return location_; }
  /// This name, or `fallback` if none was given.
  constexpr Name value_or(std::string_view fallback) const { return {text_.empty() ? fallback : text_, location_}; }

 private:
  std::string_view text_;
  Location location_;
};

namespace detail {

/// What the names of new ops start with: nothing, or scopes that each end in a slash.
struct NamePrefix {
  std::string text;
};

/// The line that new ops are put down to while a function of the library builds several.
struct Site {
  std::optional<Location> location;
};

Location site_of(const GraphStore& graph, Location where);

/// Checks a name and puts the scopes before it. A name that ends in a slash already has them.
std::string scoped_name(const GraphStore& graph, std::string_view name, Location where);

/// The prefix of a scope: a new one, or for a name that ends in a slash that very one. No name is the top level.
NamePrefix open_scope(GraphStore& graph, Name name);

/// Groups the nodes of a composite op under its name, and puts them down to the user's line.
class OpScope {
 public:
  OpScope(GraphStore& graph, Name name);
  OpScope(Edge input, Name name) : OpScope(*input->node->graph, name) {}

  /// The name for the node that gives the composite op's result.
  Name result() const { return prefix_->text; }

 private:
  Scoped<Site> site_;
  Scoped<NamePrefix> prefix_;
};

}  // namespace detail

/// While it lives, the names of new ops in the default graph start with its own.
class NameScope {
 public:
  /// A name that was used before gets a suffix, unless it ends in a slash, which enters that very scope again.
  explicit NameScope(Name name);
  /// Returns to the top level.
  explicit NameScope(std::nullopt_t /*none*/) : NameScope(Name()) {}

  /// The full name, with its final slash.
  const std::string& name() const { return prefix_->text; }

 private:
  Graph graph_;
  detail::Scoped<detail::NamePrefix> prefix_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/names.ipp"
#endif
