#pragma once

#include <concepts>
#include <initializer_list>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/any_array.hpp"
#include "weft/session/session_state.hpp"
#include "weft/variable/lists.hpp"

namespace weft {
namespace train {

/// Variables by the names that they have in a file: a list, for their own names, or a map.
class NamedVariables {
 public:
  NamedVariables() = default;
  /// The variables in braces, under their own names.
  NamedVariables(std::initializer_list<AnyVariable> variables) { add_all(variables); }
  /// The variables in braces, each under the name before it.
  NamedVariables(std::initializer_list<std::pair<const std::string, AnyVariable>> variables) { add_all(variables); }
  /// The variables of a vector, under their own names.
  template <std::convertible_to<AnyVariable> V> NamedVariables(const std::vector<V>& variables) { add_all(variables); }
  /// The variables of a map, under its keys.
  template <std::convertible_to<AnyVariable> V> NamedVariables(const std::map<std::string, V>& variables) {
    add_all(variables);
  }

  /// Adds a variable under its own name.
  void add(const AnyVariable& variable) { add(variable.op().name(), variable); }

  /// Adds a variable under a name that no other has.
  void add(const std::string& name, const AnyVariable& variable) {
    if (name.empty()) detail::fail("variable '", variable.op().name(), "' needs a name to be saved under");
    if (!variables_.emplace(name, variable).first->second.is(variable)) {
      detail::fail("two variables have the name '", name, "'");
    }
  }

  /// The pairs of name and variable, in order of the names.
  auto begin() const { return variables_.begin(); }
  /// The end of the pairs.
  auto end() const { return variables_.end(); }
  /// Whether there are no variables.
  bool empty() const { return variables_.empty(); }

 private:
  template <class Range> void add_all(const Range& items) {
    for (const auto& item : items) {
      if constexpr (requires { item.second; }) {
        add(item.first, item.second);
      } else {
        add(item);
      }
    }
  }

  std::map<std::string, AnyVariable> variables_;
};

}  // namespace train

namespace detail {

inline VariableCell& cell_of(const AnyVariable& variable, SessionState& session) {
  session.require_open();
  const Node& node = *edge_of(variable)->node;
  if (variable.graph() != session.graph) fail("variable '", node.name, "' belongs to another graph than the session's");
  return VariableCell::of(node, session.resources);
}

/// The values of some variables at one moment between the writes of other threads.
inline io::NamedArrays read_variables(const train::NamedVariables& variables, SessionState& session) {
  io::NamedArrays values;
  std::vector<std::pair<const VariableCell*, io::AnyArray*>> copies;
  for (const auto& [name, variable] : variables) {
    io::AnyArray& value = values[name] = {variable.dtype(), variable.shape()};
    copies.emplace_back(&cell_of(variable, session), &value);
  }
  const std::shared_lock lock(session.variables);
  for (const auto& [cell, value] : copies) {
    cell->require_initialized();
    copy_bytes(value->bytes().data(), cell->value(), cell->bytes);
  }
  return values;
}

/// New values for variables. All that can fail comes before `commit`, which other threads see whole or not at all.
class Assignments {
 public:
  /// `source` is the file that the values come from, for errors.
  Assignments(SessionState& session, std::string source) : session_(session), source_(std::move(source)) {}

  void add(const AnyVariable& variable, const std::string& name, io::AnyArray value) {
    if (value.dtype() != variable.dtype() || value.shape() != variable.shape()) {
      fail("variable '", variable.op().name(), "' is ", to_string(variable.dtype()), " of shape ", variable.shape(),
           ", but tensor '", name, "' of ", source_, " is ", to_string(value.dtype()), " of shape ", value.shape());
    }
    values_.emplace_back(&cell_of(variable, session_), std::move(value));
  }

  /// Throws NotFoundError if any names are `missing` among those that the file has.
  void require_found(std::vector<std::string> missing, const std::set<std::string>& present) const {
    if (missing.empty()) return;
    fail<NotFoundError>(source_, " lacks ", abridged(std::move(missing)), "; it has ",
                        abridged({present.begin(), present.end()}));
  }

  void commit() const {
    const std::lock_guard lock(session_.variables);
    for (const auto& [cell, value] : values_) {
      copy_bytes(cell->memory.data(), value.bytes().data(), cell->bytes);
      cell->note_host_write();
      cell->initialized = true;
    }
  }

 private:
  static std::string abridged(std::vector<std::string> names) {
    constexpr std::size_t most = 12;
    const std::string rest = names.size() > most ? concat(" and ", names.size() - most, " more") : "";
    names.resize(std::min(names.size(), most));
    return concat("[", comma_separated(names), "]", rest);
  }

  SessionState& session_;
  std::string source_;
  std::vector<std::pair<VariableCell*, io::AnyArray>> values_;
};

inline std::vector<AnyVariable> global_variables_of(const Graph& graph) {
  return variables_in<void>(store_of(graph), GraphKeys::global_variables, {});
}

}  // namespace detail
}  // namespace weft
