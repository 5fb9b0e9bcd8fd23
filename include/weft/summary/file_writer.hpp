#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weft/graph_def/describe.hpp"
#include "weft/summary/event_file.hpp"
#include "weft/summary/value.hpp"

namespace weft::summary {

/// The keyword arguments of a FileWriter.
struct FileWriterOptions {
  /// Events are written once this many are waiting.
  std::size_t max_queue = 10;
  /// No event waits longer than this.
  double flush_secs = 120;
  /// The end of the file's name.
  std::string filename_suffix{};
};

/// What `add_session_log` records.
enum class SessionLog : std::uint8_t {
  start = 1,  ///< at each start but a folder's first, TensorBoard drops what was logged from this step on
  stop,
  checkpoint,
};

/// Writes a new event file in a folder, for TensorBoard. Any number of threads may use it at once.
class FileWriter {
 public:
  /// Makes the folder if it is missing.
  explicit FileWriter(const Path& logdir, const FileWriterOptions& options = {}) : logdir_(logdir) {
    constexpr double year = 365 * 86400.0;
    if (!(options.flush_secs >= 0)) detail::fail("flush_secs must be at least 0, not ", options.flush_secs);
    if (detail::file_name_of(options.filename_suffix) != options.filename_suffix)
      detail::fail("filename_suffix cannot hold a '/', or on Windows a '\\' or ':'");
    file_.reset(
        new detail::EventFile(logdir_, options.filename_suffix, options.max_queue, std::min(options.flush_secs, year)));
  }

  /// Also writes the graph as it is now.
  FileWriter(const Path& logdir, const Graph& graph, const FileWriterOptions& options = {})
      : FileWriter(logdir, options) {
    add_graph(graph);
  }

  /// Records what a summary op gave.
  void add_summary(const std::string& summary, std::int64_t global_step = 0) {
    detail::proto::for_each_tag(summary, [](std::string_view /*tag*/) {});
    file().append(5, summary, global_step);
  }
  /// Records a summary as `Session::run` gave it.
  template <std::same_as<xt::xarray<std::string>> Fetched>
  void add_summary(const Fetched& summary, std::int64_t global_step = 0) {
    if (summary.size() != 1) detail::fail("a summary is one string, but this has shape ", Shape(summary.shape()));
    add_summary(*summary.data(), global_step);
  }

  /// Records a number that no graph computes.
  void add_scalar(std::string_view tag, double value, std::int64_t global_step = 0) {
    file().append(5, detail::proto::scalar_summary(tag, value), global_step);
  }

  /// Records a graph, of which TensorBoard shows a folder's latest.
  void add_graph(const Graph& graph) { add_graph(as_graph_def(graph)); }
  /// Records a graph that was read or frozen.
  void add_graph(const GraphDef& graph_def) {
    file().append(4, graph_def.serialize(), 0);
    flush();
  }

  /// Records that training started, stopped or was saved.
  void add_session_log(SessionLog status, std::int64_t global_step = 0) {
    file().append(7, detail::WireWriter().add(1, static_cast<int>(status)).bytes(), global_step);
  }

  /// Lets TensorBoard see all events so far.
  void flush() { file().flush(); }
  /// Waits until the disk has all events, and refuses more. The destructor does so too, but can only warn of failure.
  void close() { file().close(); }

  /// The folder.
  const std::string& get_logdir() const { return logdir_; }
  /// The event file.
  const std::string& path() const { return file().path(); }

 private:
  detail::EventFile& file() const {
    if (!file_) detail::fail<FailedPreconditionError>("the FileWriter was moved from");
    return *file_;
  }

  std::string logdir_;
  detail::ProcessOwned<detail::EventFile> file_;
};

}  // namespace weft::summary

#include "weft/system/restore_macros.hpp"
