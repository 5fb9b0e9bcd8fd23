#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/distribute/handshake.hpp"
#include "weft/train/saver.hpp"

namespace weft {
namespace detail {

/// A vector of strings with what each rank's ops remember, in the format of `save_op_states`.
inline constexpr const char* rank_states_key = "_WEFT_RANK_STATES";

/// A variable that some rank has, and the first such rank.
struct Holding {
  int rank;
  DType dtype;
  Shape shape;
};

/// The global variables of all ranks, by name.
inline std::map<std::string, Holding> holdings_of(const std::map<std::string, AnyVariable>& own) {
  std::string listing;
  for (const auto& [name, variable] : own) listing += name + '\n';
  std::map<std::string, Holding> holdings;
  for (int rank = 0; rank < Link::get().size(); ++rank) {
    for (const std::string& name : lines_of(broadcast_text(listing, rank, "the names of the variables"))) {
      if (holdings.contains(name)) continue;
      Holding& holding = holdings[name];
      if (rank == Link::get().rank()) holding = {rank, own.at(name).dtype(), own.at(name).shape()};
      broadcast_bytes(&holding, sizeof holding, rank, "the shapes of the variables");
    }
  }
  return holdings;
}

}  // namespace detail

namespace distribute {

/// Saves all ranks' global variables as one checkpoint, under the names that a single process gives them. All ranks
/// must call each function, but only the chief touches files. If it fails, the others throw CancelledError.
class Saver : private train::Saver {
 public:
  /// For the default graph's global variables that exist now.
  explicit Saver(const train::SaverOptions& options = {})
      : train::Saver(train::SaverOptions{options.max_to_keep, options.save_relative_paths, false, options.limits}),
        options_(options) {
    for (const AnyVariable& variable : global_variables()) own_.emplace(variable.op().name(), variable);
  }

  /// Writes a checkpoint, whole or not at all, and gives its prefix.
  std::string save(const Session& session, const Path& path, const train::SaveOptions& options = {}) const {
    std::string prefix = path;
    detail::SessionState& state = *state_of(session);
    io::NamedArrays others;
    for (const auto& [name, holding] : detail::holdings_of(own_)) {
      if (holding.rank == detail::chief) continue;
      io::AnyArray value(holding.dtype, holding.shape);
      detail::all_or_none(what, [&, &key = name, &from = holding] {
        if (from.rank == rank_) value = std::move(detail::read_variables({own_.at(key)}, state).at(key));
      });
      detail::broadcast_bytes(value.bytes().data(), value.bytes().size(), holding.rank, what);
      if (rank_ == detail::chief) others.emplace(name, std::move(value));
    }
    if (options_.resume) add_rank_states(detail::joined_op_states(state), others);
    on_chief([&] {
      if (!found_.empty()) recover_last_checkpoints(detail::in_series(prefix, std::exchange(found_, {})));
      prefix = save_with(std::move(others), session, prefix, options);
    });
    return detail::broadcast_text(std::move(prefix), detail::chief, what);
  }

  /// Sets the variables from a checkpoint of any number of ranks, or else throws and changes nothing.
  void restore(const Session& session, const Path& prefix) const {
    detail::SessionState& state = *state_of(session);
    std::optional<train::CheckpointReader> reader;
    on_chief([&] { reader.emplace(prefix, options_.limits); });
    detail::Assignments assignments(state, "checkpoint " + prefix.string());
    const auto holdings = detail::holdings_of(own_);
    for (const auto& entry : holdings) {
      io::AnyArray value = read(reader, entry.first, entry.second, prefix);
      detail::all_or_none(what, [&] {
        if (own_.contains(entry.first)) assignments.add(own_.at(entry.first), entry.first, std::move(value));
      });
    }
    const std::string saved = options_.resume ? own_state(reader, holdings.size()) : "";
    detail::RestoreActions actions;
    detail::all_or_none(what, [&] { actions = detail::prepare_op_states(state, saved); });
    assignments.commit();
    for (const auto& action : actions) action();
  }

  /// Restores a folder's latest checkpoint and takes over its older ones. Gives false if the folder has none.
  bool restore_latest(const Session& session, const Path& folder) const {
    std::string prefix;
    on_chief([&] {
      const auto found = train::get_checkpoint_state(folder);
      if (!found) return;
      prefix = found->model_checkpoint_path;
      found_.clear();
      for (const std::string& older : found->all_model_checkpoint_paths) found_.push_back(detail::absolute_path(older));
    });
    prefix = detail::broadcast_text(prefix, detail::chief, what);
    if (!prefix.empty()) restore(session, prefix);
    return !prefix.empty();
  }

 private:
  static constexpr const char* what = "a checkpoint";

  void on_chief(const std::function<void()>& action) const {
    detail::all_or_none(what, rank_ == detail::chief ? action : [] {});
  }

  void add_rank_states(const std::string& own, io::NamedArrays& tensors) const {
    if (detail::first_rank_of(detail::poll_ranks(!own.empty(), what)) < 0) return;
    io::AnyArray states(DType::string, {ranks_});
    for (int rank = 0; rank < ranks_; ++rank) {
      std::string state = detail::broadcast_text(rank == rank_ ? own : "", rank, what);
      if (rank_ == detail::chief) states.values<std::string>()[static_cast<std::size_t>(rank)] = std::move(state);
    }
    tensors.emplace(detail::rank_states_key, std::move(states));
  }

  io::AnyArray read(const std::optional<train::CheckpointReader>& reader, const std::string& name,
                    const detail::Holding& holding, const std::string& prefix) const {
    io::AnyArray value(holding.dtype, holding.shape);
    on_chief([&] {
      value = reader->get_tensor(name);
      if (value.dtype() == holding.dtype && value.shape() == holding.shape) return;
      detail::fail("variable '", name, "' is ", to_string(holding.dtype), " of shape ", holding.shape,
                   ", but in checkpoint ", prefix, " it is ", to_string(value.dtype()), " of shape ", value.shape());
    });
    detail::broadcast_bytes(value.bytes().data(), value.bytes().size(), detail::chief, what);
    return value;
  }

  /// Nothing, unless as many ranks saved the same variables.
  std::string own_state(const std::optional<train::CheckpointReader>& reader, std::size_t variables) const {
    std::vector<std::string> states(static_cast<std::size_t>(ranks_));
    on_chief([&] {
      if (!reader->has_tensor(detail::rank_states_key) || reader->get_variable_to_shape_map().size() > variables + 1)
        return;
      io::AnyArray saved = reader->get_tensor(detail::rank_states_key);
      if (saved.size() == states.size()) {
        std::ranges::move(saved.values<std::string>(), states.begin());
      } else {
        detail::warn(detail::concat(saved.size(), " ranks saved this checkpoint, so on ", ranks_,
                                    " its iterators and random ops start anew"));
      }
    });
    std::string own;
    for (int rank = 0; rank < ranks_; ++rank) {
      std::string state =
          detail::broadcast_text(std::move(states[static_cast<std::size_t>(rank)]), detail::chief, what);
      if (rank == rank_) own = std::move(state);
    }
    return own;
  }

  train::SaverOptions options_;
  int rank_ = detail::Link::get().rank(), ranks_ = detail::Link::get().size();
  std::map<std::string, AnyVariable> own_;
  /// What `restore_latest` has seen. The next save takes over those that have its own name.
  mutable std::vector<std::string> found_;
};

}  // namespace distribute
}  // namespace weft
