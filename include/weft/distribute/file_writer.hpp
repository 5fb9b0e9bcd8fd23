#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/distribute/link.hpp"
#include "weft/summary/file_writer.hpp"

namespace weft::distribute {

/// A `summary::FileWriter` on the chief, and nothing on the other ranks.
class FileWriter {
 public:
  /// Opens a new event file in `logdir` on the chief.
  explicit FileWriter(const Path& logdir, const summary::FileWriterOptions& options = {}) {
    if (detail::Link::get().rank() == detail::chief) writer_.emplace(logdir, options);
  }

  /// Also writes the chief's graph as it is now.
  FileWriter(const Path& logdir, const Graph& graph, const summary::FileWriterOptions& options = {})
      : FileWriter(logdir, options) {
    if (writer_) writer_->add_graph(graph);
  }

  /// Records what a summary op gave.
  void add_summary(const xt::xarray<std::string>& summary, std::int64_t global_step = 0) {
    if (writer_) writer_->add_summary(summary, global_step);
  }

  /// Records a number that no graph computes.
  void add_scalar(std::string_view tag, double value, std::int64_t global_step = 0) {
    if (writer_) writer_->add_scalar(tag, value, global_step);
  }

  /// Lets TensorBoard see all events so far.
  void flush() {
    if (writer_) writer_->flush();
  }

 private:
  std::optional<summary::FileWriter> writer_;
};

}  // namespace weft::distribute
