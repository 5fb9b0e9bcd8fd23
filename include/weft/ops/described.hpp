#pragma once

#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/core/shape.hpp"

// What an op tells those who draw or export a graph.
namespace weft::detail {

struct Subgraph;

/// The arguments that an op was made with, under TensorFlow's names.
using Setting = std::variant<bool, Dim, std::vector<Dim>, std::string_view>;
using Settings = std::vector<std::pair<std::string_view, Setting>>;

/// A second base for an op that has settings or owns bodies.
class Described {
 public:
  Described() = default;
  Described(const Described&) = delete;
  Described& operator=(const Described&) = delete;
  virtual ~Described() = default;

  virtual Settings settings() const { return {}; }
  virtual std::vector<const Subgraph*> bodies() const { return {}; }
};

}  // namespace weft::detail
