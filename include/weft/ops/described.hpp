#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/shape.hpp"

// What an op tells those who draw or export a graph.
namespace weft::detail {

struct Subgraph;

/// An argument that an op was made with.
struct Setting {
  enum class Kind : std::uint8_t { flag, number, numbers, text };

  Setting(std::same_as<bool> auto value) : kind(Kind::flag), number(value) {}
  Setting(Dim value) : kind(Kind::number), number(value) {}
  Setting(std::vector<Dim> values) : kind(Kind::numbers), numbers(std::move(values)) {}
  Setting(const std::convertible_to<std::string_view> auto& value) : kind(Kind::text), text(value) {}

  Kind kind;
  Dim number = 0;
  std::vector<Dim> numbers;
  std::string_view text;
};

/// An op's arguments, under TensorFlow's names.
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
