#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "weft/data/queue_runner.hpp"
#include "weft/summary/summary_op.hpp"
#include "weft/system/ctrl_c.hpp"
#include "weft/train/chore.hpp"
#include "weft/train/saver.hpp"
#include "weft/train/timed_summaries.hpp"
#include "weft/variable/global_step.hpp"

namespace weft::train {

/// The keyword arguments of a Supervisor.
struct SupervisorOptions {
  /// The folder for checkpoints and summaries. Without one, nothing is read or written.
  Path logdir{};
  /// Is called after the variables are initialized, and not after they are restored.
  std::function<void(Session&)> init_fn{};
  /// By default `summary::merge_all()`. An empty tensor leaves summaries to `summary_computed`.
  std::optional<Tensor<std::string>> summary_op{};
  /// By default one for all global variables.
  std::optional<Saver> saver{};
  /// 0 turns the timed summaries off.
  double save_summaries_secs = 120;
  /// 0 turns all saving off.
  double save_model_secs = 600;
  std::string checkpoint_basename = "model.ckpt";
  /// Whether the first Ctrl-C makes `should_stop` true and saves, rather than ending the process.
  bool save_on_interrupt = true;
};

class ManagedSession;

/// Looks after one run of training on the default graph, which it finalizes. It must outlive its session.
class Supervisor {
 public:
  /// A supervisor of the default graph, which must be complete by now.
  explicit Supervisor(SupervisorOptions options = {})
      : options_(std::move(options)), saving_(options_.logdir.empty() ? 0 : options_.save_model_secs, false) {
    if (!options_.logdir.empty()) options_.logdir = detail::absolute_path(options_.logdir);
    if (!(options_.save_model_secs >= 0 && options_.save_summaries_secs >= 0)) {
      detail::fail("a Supervisor's intervals cannot be negative");
    }
    if (!options_.saver && !global_variables().empty()) options_.saver.emplace();
    if (!options_.summary_op) options_.summary_op = summary::merge_all();
    graph_.finalize();
  }

  /// Restores the latest checkpoint or else initializes, and starts the queue runners and timers.
  [[nodiscard]] ManagedSession managed_session(const SessionOptions& options = {});

  /// Whether training should end. Call it between steps, since this is also where the timed checkpoints are saved.
  bool should_stop() {
    saving_.note_attended();
    if (saving_.is_due()) coordinator_.stop_on_exception([this] { save_if(&detail::Chore::is_due); });
    return interrupted() || coordinator_.should_stop();
  }

  /// Makes `should_stop` true, and `stop` throw the `error`.
  void request_stop(const std::exception_ptr& error = nullptr) { coordinator_.request_stop(error); }

  /// Ends the threads and throws the first error of any, or else saves. The session's end does so too, but only warns.
  void stop() { finish(); }

  /// Whether Ctrl-C was pressed.
  bool interrupted() const {
    const std::lock_guard lock(ctrl_c_mutex_);
    return ctrl_c_ ? ctrl_c_->pressed() : was_interrupted_;
  }

  /// Records a summary that a run gave, by default at the present global step.
  void summary_computed(const Session& session, const xt::xarray<std::string>& summary,
                        std::optional<std::int64_t> global_step = {}) {
    summary_writer().add_summary(summary, global_step ? *global_step : step_in(session));
  }

  /// The writer in `logdir`, once the session has started.
  summary::FileWriter& summary_writer() {
    if (!writer_) detail::fail<FailedPreconditionError>("summaries need a Supervisor with a logdir and a session");
    return *writer_;
  }

  /// The coordinator of the threads, which may take more.
  Coordinator& coord() { return coordinator_; }

 private:
  friend ManagedSession;

  void start(Session& session) {
    const bool is_restored = restore_or_initialize(session);
    if (!options_.logdir.empty()) {
      writer_.emplace(options_.logdir, graph_);
      if (step_) writer_->add_session_log(summary::SessionLog::start, step_in(session));
      summaries_.emplace(*writer_, *options_.summary_op, options_.save_summaries_secs);
    }
    if (options_.save_on_interrupt) {
      const std::lock_guard lock(ctrl_c_mutex_);
      ctrl_c_.emplace();
    }
    session_ = &session;
    if (!is_restored) save_if(nullptr);
    saving_.note_done();
    start_queue_runners(session, coordinator_);
    coordinator_.start_thread([this, &session] { attend(session); });
  }

  bool restore_or_initialize(Session& session) {
    const auto state =
        options_.logdir.empty() || !options_.saver ? std::nullopt : get_checkpoint_state(options_.logdir);
    if (state) {
      options_.saver->restore(session, state->model_checkpoint_path);
      options_.saver->recover_last_checkpoints(detail::in_series(prefix(), state->all_model_checkpoint_paths));
    } else {
      session.run(init_);
    }
    session.run(local_init_);
    if (!state && options_.init_fn) options_.init_fn(session);
    if (const auto missing = session.run(uninitialized_); !missing.empty()) {
      detail::fail<FailedPreconditionError>("the Supervisor's saver does not restore ",
                                            detail::comma_separated(missing));
    }
    return state.has_value();
  }

  /// What the training thread leaves undone. That gets a second to begin, and two to answer Ctrl-C.
  void attend(Session& session) {
    using namespace std::chrono_literals;
    for (auto pause = 1000ms; !coordinator_.wait_for_stop(pause); pause = 50ms) {
      if (interrupted() && !coordinator_.wait_for_stop(2s)) return save_if(nullptr), request_stop();
      save_if(&detail::Chore::is_overdue);
      if (summaries_ && summaries_->chore.is_overdue()) summaries_->run_alone(session, step_in(session));
    }
  }

  std::string prefix() const { return detail::join_path(options_.logdir, options_.checkpoint_basename); }

  /// While an exception unwinds, the state may be what caused it.
  void save_if(bool (detail::Chore::*is_time)() const) {
    const std::lock_guard lock(save_mutex_);
    if (session_ == nullptr || !options_.saver || options_.logdir.empty() || options_.save_model_secs == 0) return;
    if (std::uncaught_exceptions() > exceptions_ || (is_time != nullptr && !(saving_.*is_time)())) return;
    options_.saver->save(*session_, prefix(), step_ ? SaveOptions{.global_step = step_} : SaveOptions{});
    saving_.note_done();
  }

  /// After a thread's error the state may be bad, so it is saved only if Ctrl-C asked for that.
  void finish(bool may_save = true) {
    if (process_.is_inherited()) return;  // The run belongs to the parent.
    std::exception_ptr error;
    const auto attempt = [&](const std::function<void()>& action) {
      try {
        action();
      } catch (...) {
        if (!error) error = std::current_exception();
      }
    };
    request_stop();
    attempt([this] { coordinator_.join(); });
    if (may_save && (!error || interrupted())) attempt([this] { save_if(nullptr); });
    if (writer_ && session_ != nullptr) attempt([this] { writer_->flush(); });
    const std::scoped_lock lock(save_mutex_, ctrl_c_mutex_);
    session_ = nullptr;
    was_interrupted_ = was_interrupted_ || (ctrl_c_ && ctrl_c_->pressed());
    ctrl_c_.reset();
    if (error) std::rethrow_exception(error);
  }

  std::int64_t step_in(const Session& session) const {
    return step_ ? detail::read_variables({step_}, *state_of(session)).begin()->second.as<std::int64_t>()() : 0;
  }

  SupervisorOptions options_;
  Graph graph_ = get_default_graph();
  AnyVariable step_ = get_global_step();
  Operation init_ = global_variables_initializer(), local_init_ = local_variables_initializer();
  UninitializedVariables uninitialized_ = report_uninitialized_variables();
  std::optional<summary::FileWriter> writer_;
  std::optional<detail::TimedSummaries> summaries_;
  detail::Chore saving_;
  mutable std::mutex save_mutex_, ctrl_c_mutex_;
  std::atomic<Session*> session_ = nullptr;
  std::optional<detail::CtrlCWatch> ctrl_c_;
  detail::ProcessMark process_;
  int exceptions_ = std::uncaught_exceptions();
  bool has_started_ = false, was_interrupted_ = false;
  Coordinator coordinator_;
};

}  // namespace weft::train
