#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "weft/core/table.hpp"
#include "weft/core/warning.hpp"
#include "weft/graph/store.hpp"

namespace weft::detail {

/// Warns once if some line keeps adding ops between runs: each run is then planned anew, and memory grows.
class GrowthWatch {
 public:
  void note_run(const GraphStore& graph) {
    const std::size_t size = graph.size();
    if (size == size_ || has_warned_) return;
    const std::string line = graph.node(std::exchange(size_, size)).location.to_string();
    if (++runs_after_growth_[line] < patience) return;
    has_warned_ = true;
    warn(concat(line, " has added ops to the graph before ", patience, " runs, which makes each run slow and keeps ",
                "memory. Build the ops once, before the loop; graph.finalize() turns this into an error."));
  }

 private:
  static constexpr int patience = 25;

  std::size_t size_ = 0;
  Table<std::string, int> runs_after_growth_;
  bool has_warned_ = false;
};

}  // namespace weft::detail
