#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/checkpoint/writer.hpp"
#include "weft/io/checkpoint_reader.hpp"
#include "weft/train/named_variables.hpp"
#include "weft/train/resume.hpp"
#include "weft/train/saved_checkpoint.hpp"

namespace weft {
namespace detail {

/// The number at the end of a checkpoint's prefix: none, a given one, or the saved value of a variable.
struct StepLabel {
  StepLabel() = default;
  template <std::integral Integer> StepLabel(Integer step) : number(static_cast<std::int64_t>(step)) {}
  template <std::convertible_to<AnyVariable> V> StepLabel(const V& step) : variable(step) {}

  std::optional<std::int64_t> number;
  AnyVariable variable;
};

}  // namespace detail

namespace train {

/// The keyword arguments of a Saver.
struct SaverOptions {
  /// How many of its checkpoints the Saver keeps; 0 keeps all.
  int max_to_keep = 5;
  /// Whether the file `checkpoint` leaves out the folder of an absolute prefix.
  bool save_relative_paths = false;
  /// Whether a Saver of all global variables also saves and restores the places of random ops and iterators.
  bool resume = true;
  io::Limits limits{};
};

/// The keyword arguments of `Saver::save`.
struct SaveOptions {
  /// A number or an integer variable, which is appended to the prefix.
  detail::StepLabel global_step{};
};

/// The keyword arguments of `Saver::restore`.
struct RestoreOptions {
  /// Whether variables that the checkpoint lacks are left as they are.
  bool ignore_missing_vars = false;
};

/// Saves and restores variables in TensorFlow's V2 format. It adds nothing to the graph, and copies share its history.
class Saver {
 public:
  /// For the default graph's global variables that exist now.
  explicit Saver(const SaverOptions& options = {}) : Saver(global_variables(), options) {}

  /// For a list of variables, or for a map from the names in the checkpoint to variables.
  explicit Saver(NamedVariables var_list, const SaverOptions& options = {})
      : variables_(std::move(var_list)), options_(options) {
    if (variables_.empty()) detail::fail("there are no variables to save");
    if (options.max_to_keep < 0) detail::fail("max_to_keep cannot be ", options.max_to_keep);
    std::set<detail::Edge> listed;
    for (const auto& [name, variable] : variables_) {
      if (name == detail::resume_key || name.starts_with('\0')) detail::fail("the name '", name, "' is reserved");
      listed.insert(detail::edge_of(variable));
    }
    for (const AnyVariable& variable : detail::global_variables_of(variables_.begin()->second.graph())) {
      options_.resume = options_.resume && listed.contains(detail::edge_of(variable));
    }
  }

  /// Writes a checkpoint, whole or not at all, and gives its prefix. Other threads may go on training.
  std::string save(const Session& session, const Path& prefix, const SaveOptions& options = {}) const {
    return save_with({}, session, prefix, options);
  }

  /// Sets the variables, which need not be initialized, or else throws and changes nothing. Gives the names skipped.
  std::vector<std::string> restore(const Session& session, const Path& prefix,
                                   const RestoreOptions& options = {}) const {
    detail::SessionState& state = *state_of(session);
    const CheckpointReader reader(prefix, options_.limits);
    std::set<std::string> present;
    for (const auto& entry : reader.get_variable_to_shape_map()) present.insert(entry.first);
    std::set<std::string> unused = present;
    detail::Assignments assignments(state, "checkpoint " + prefix.string());
    std::vector<std::string> missing;
    for (const auto& [name, variable] : variables_) {
      const std::string key = reader.has_tensor(name) ? name : name + "/.ATTRIBUTES/VARIABLE_VALUE";  // TensorFlow 2
      unused.erase(key) != 0 ? assignments.add(variable, key, reader.get_tensor(key)) : missing.push_back(name);
    }
    if (!options.ignore_missing_vars) assignments.require_found(missing, present);
    // Any other restore starts a new run, such as one that evaluates or fine-tunes.
    const bool resumes = options_.resume && missing.empty() && unused.empty() && reader.has_tensor(detail::resume_key);
    const auto actions = resumes ? op_actions(state, reader, prefix) : detail::RestoreActions{};
    std::unique_lock between_steps(state.steps, std::defer_lock);
    if (resumes) between_steps.lock();
    assignments.commit();
    for (const auto& action : actions) action();
    return missing;
  }

  /// The prefixes of the checkpoints that this Saver keeps, oldest first.
  std::vector<std::string> last_checkpoints() const {
    const std::lock_guard lock(history_->mutex);
    std::vector<std::string> prefixes;
    for (const Saved& saved : history_->kept) prefixes.push_back(saved.prefix);
    return prefixes;
  }

  /// Takes over those checkpoints of an earlier run that still exist, so that they count towards `max_to_keep`.
  void recover_last_checkpoints(std::vector<std::string> prefixes) const {
    std::erase_if(prefixes, [](const std::string& prefix) { return !checkpoint_exists(prefix); });
    const std::lock_guard lock(history_->mutex);
    history_->kept.clear();
    for (const std::string& prefix : prefixes) {
      std::erase_if(history_->kept, [&](const Saved& earlier) { return earlier.has(prefix); });
      history_->kept.emplace_back(prefix);
    }
  }

 protected:
  /// Also saves `others`, which are not in this session.
  std::string save_with(io::NamedArrays others, const Session& session, std::string prefix,
                        const SaveOptions& options) const {
    if (const std::string name = detail::file_name_of(prefix); name.empty() || name == "." || name == "..") {
      detail::fail("'", prefix, "' is a folder; a prefix ends in a name, as run/model does");
    }
    const std::lock_guard lock(history_->mutex);
    detail::CheckpointContents contents = snapshot(*state_of(session), options.global_step, prefix);
    contents.tensors.merge(others);
    detail::CheckpointFolder folder(detail::folder_of(prefix));
    std::vector<Saved> kept = history_->kept, dropped;
    std::erase_if(kept, [&](const Saved& earlier) { return earlier.has(prefix) || !earlier.is_in_place(); });
    const auto excess = kept.end() - std::min<std::ptrdiff_t>(std::max(options_.max_to_keep - 1, 0), std::ssize(kept));
    if (options_.max_to_keep != 0) dropped.assign(kept.begin(), excess);
    kept.erase(kept.begin(), excess);
    std::vector<std::string> dropped_here, dropped_elsewhere;
    for (const Saved& old : dropped)
      (detail::in_same_folder(old.path, prefix) ? dropped_here : dropped_elsewhere).push_back(old.path);
    folder.write(prefix, contents, listing(kept, prefix), dropped_here);
    kept.emplace_back(prefix);
    history_->kept = std::move(kept);
    for (const std::string& old : dropped_elsewhere)
      detail::CheckpointFolder::tidy([&] { detail::CheckpointFolder::remove(old); });
    return prefix;
  }

 private:
  using Saved = detail::SavedCheckpoint;

  struct History {
    std::mutex mutex;
    std::vector<Saved> kept;
  };

  /// Also appends the step to `prefix`, since a variable's must be read with the others.
  detail::CheckpointContents snapshot(detail::SessionState& session, const detail::StepLabel& step,
                                      std::string& prefix) const {
    if (step.variable && (step.variable.shape() != Shape{} || detail::is_floating(step.variable.dtype()))) {
      detail::fail("the global step '", step.variable.op().name(), "' must be a scalar integer");
    }
    NamedVariables wanted = variables_;
    if (step.variable) wanted.add(detail::resume_key, step.variable);  // under the one name that is sure to be free
    std::unique_lock between_steps(session.steps, std::defer_lock);
    if (options_.resume) between_steps.lock();
    auto states = options_.resume ? detail::save_op_states(session) : std::vector<std::string>();
    io::NamedArrays tensors = detail::read_variables(wanted, session);
    if (const auto read = tensors.extract(detail::resume_key); read || step.number) {
      prefix += detail::concat("-", read ? read.mapped().as<std::int64_t>()() : *step.number);
    }
    return {std::move(tensors), std::move(states)};
  }

  static detail::RestoreActions op_actions(detail::SessionState& session, const CheckpointReader& reader,
                                           const std::string& prefix) {
    const io::AnyArray saved = reader.get_tensor(detail::resume_key);
    return detail::with_place(detail::concat(detail::resume_key, " of checkpoint ", prefix), [&] {
      if (saved.size() != 1) detail::fail<DataLossError>("it is not one string");
      return detail::prepare_op_states(session, saved.values<std::string>()[0]);
    });
  }

  /// The state of the latest checkpoint's folder. As in TensorFlow, relative paths start from there.
  CheckpointState listing(const std::vector<Saved>& older, const std::string& latest) const {
    CheckpointState state;
    const auto add = [&](const std::string& prefix) {
      const bool in_full = detail::is_absolute(prefix) && !options_.save_relative_paths;
      state.all_model_checkpoint_paths.push_back(in_full ? prefix : detail::file_name_of(prefix));
    };
    for (const Saved& saved : older) {
      if (detail::in_same_folder(saved.path, latest)) add(saved.prefix);
    }
    add(latest);
    state.model_checkpoint_path = state.all_model_checkpoint_paths.back();
    return state;
  }

  NamedVariables variables_;
  SaverOptions options_;
  std::shared_ptr<History> history_ = std::make_shared<History>();
};

}  // namespace train
}  // namespace weft
