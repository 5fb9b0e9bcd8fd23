#pragma once

#include <algorithm>
#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "weft/variable/lists.hpp"

namespace weft::layers {

/// Some variables with their sizes, as Slim's `analyze_vars` lists them. It can be printed.
struct VariableTable {
  /// One variable.
  struct Row {
    std::string name;
    DType dtype;
    Shape shape;
    std::size_t elements, bytes;
    bool trainable;
  };

  std::vector<Row> rows;
  std::size_t elements = 0, trainable_elements = 0, bytes = 0;

  friend std::ostream& operator<<(std::ostream& out, const VariableTable& table) {
    detail::List<detail::List<std::string>> lines{{"variable", "dtype", "shape", "elements"}};
    for (const Row& row : table.rows)
      lines.push_back(
          {row.name, std::string(to_string(row.dtype)), row.shape.to_string(), std::to_string(row.elements)});
    detail::List<std::size_t> widths(lines[0].size());
    for (const auto& line : lines) {
      for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
    }
    for (const auto& line : lines) {
      const auto gap = [&](std::size_t i) { return std::string(widths[i] - line[i].size(), ' '); };
      for (std::size_t i = 0; i + 1 < line.size(); ++i) out << line[i] << gap(i) << "  ";
      out << gap(line.size() - 1) << line.back() << '\n';
    }
    return out << detail::concat(table.elements, " elements, of which ", table.trainable_elements,
                                 " are trainable, in ", table.bytes, " bytes\n");
  }
};

/// The table of some variables, by default the global ones.
VariableTable variable_table(const std::vector<AnyVariable>& variables = global_variables());

}  // namespace weft::layers

#ifndef WEFT_COMPILED
#include "weft/layers/variable_table.ipp"
#endif
