#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

#include "weft/core/warning.hpp"
#include "weft/graph/walk.hpp"
#include "weft/session/session.hpp"
#include "weft/summary/file_writer.hpp"
#include "weft/train/chore.hpp"

namespace weft::detail {

inline Nodes with_ancestors(Nodes roots) {
  return ancestors(std::move(roots), [](const Node& node, Nodes& next) {
    for (const Edge input : node.inputs) next.push_back(input->node);
    next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
  });
}

/// A Supervisor's summaries in one session.
class TimedSummaries {
 public:
  TimedSummaries(summary::FileWriter& writer, Tensor<std::string> summary_op, double interval)
      : op(std::move(summary_op)), chore(op ? interval : 0, true), writer_(writer) {
    if (op) sources_ = with_ancestors({edge_of(op)->node});
    sources_.remove_if([](const Node* node) { return !node->traits().stateful && !node->traits().must_be_fed; });
  }

  /// Whether a run trains, and already has all the input and random values that the summaries need.
  bool can_join(const Request& request) const {
    Nodes nodes = nodes_of(request.fetches);
    nodes.insert(nodes.end(), request.targets.begin(), request.targets.end());
    nodes = with_ancestors(std::move(nodes));
    const auto earlier = [](const Node* a, const Node* b) { return a->id < b->id; };
    return std::any_of(nodes.begin(), nodes.end(), [](const Node* node) { return writes_variables(*node); }) &&
           std::includes(nodes.begin(), nodes.end(), sources_.begin(), sources_.end(), earlier);
  }

  void run_alone(Session& session, std::int64_t step) {
    const auto fed =
        std::find_if(sources_.begin(), sources_.end(), [](auto node) { return node->traits().must_be_fed; });
    if (fed == sources_.end()) return record(session.run(op), step);
    chore.note_done();
    if (last_record_ != 0 || std::exchange(has_warned_, true)) return;
    warn(concat("no training run of the managed session has fed '", (*fed)->name, "' and all else that the ",
                "Supervisor's summaries need; compute them yourself and call summary_computed"));
  }

  void record(const xt::xarray<std::string>& summary, std::int64_t step) {
    const std::lock_guard lock(mutex_);
    chore.note_done();
    writer_.add_summary(summary, step);
    const double now = clock_seconds();
    if (last_record_ != 0 && step > last_step_) {
      writer_.add_scalar("global_step/sec", static_cast<double>(step - last_step_) / (now - last_record_), step);
    }
    last_record_ = now;
    last_step_ = step;
    writer_.flush();
  }

  const Tensor<std::string> op;
  Chore chore;

 private:
  summary::FileWriter& writer_;
  Nodes sources_;
  std::mutex mutex_;
  std::atomic<double> last_record_ = 0;
  std::int64_t last_step_ = 0;
  bool has_warned_ = false;
};

}  // namespace weft::detail
