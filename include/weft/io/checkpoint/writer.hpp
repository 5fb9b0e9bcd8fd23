#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/checkpoint/index.hpp"
#include "weft/io/checkpoint/tensors.hpp"
#include "weft/io/checkpoint_state.hpp"

namespace weft::detail {

struct CheckpointContents {
  io::NamedArrays tensors;
  /// The pieces of the one string under `resume_key`, or none.
  std::vector<std::string> op_states{};
};

/// Writes and removes the checkpoints of one folder, which it makes. Other threads and processes wait their turn.
///
/// Renaming the index into place is what commits a checkpoint, and the data that the present index names is never
/// touched. So at each moment the folder holds the old checkpoint or the new, also for TensorFlow's reader.
///
/// A save first notes its plan: its own name, and the names that it adds or drops. From that, the next one can finish
/// or take back a save that was killed, and touch no other checkpoint.
class CheckpointFolder {
 public:
  explicit CheckpointFolder(std::string path) : path_(std::move(path)), lock_((make_folders(path_), path_)) {
    // Where there are no locks, a temporary file may still be in use.
    if (lock_.is_held()) remove_leftovers();
  }

  /// Writes a checkpoint and then the folder's state, and removes the checkpoints that are `dropped` from this folder.
  void write(const std::string& prefix, const CheckpointContents& contents, const train::CheckpointState& state,
             const std::vector<std::string>& dropped = {}) {
    train::CheckpointState plan{file_name_of(prefix)};
    for (const std::string& old : dropped) plan.all_model_checkpoint_paths.push_back(file_name_of(old));
    if (!path_exists(index_path(prefix))) plan.all_model_checkpoint_paths.push_back(plan.model_checkpoint_path);
    io::write_file(plan_path(), state_text(plan));
    try {
      replace(prefix, contents, state);
    } catch (...) {
      settle();
      throw;
    }
    settle();
  }

  /// Removes a checkpoint's files, the index first.
  static void remove(const std::string& prefix) {
    remove_file(index_path(prefix));
    remove_file(prefix + ".meta");
    if (path_exists(join_path(folder_of(prefix), "."))) remove_shards(prefix, 0);
  }

  /// The checkpoint has been saved by now, so a failure to tidy up is only worth a warning.
  static void tidy(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      warn(concat("an old checkpoint stays: ", error.what()));
    }
  }

 private:
  std::string plan_path() const { return state_path(path_) + ".weft-plan"; }

  /// All that needs space is done before anything is replaced.
  void replace(const std::string& prefix, const CheckpointContents& contents,
               const train::CheckpointState& state) const {
    const std::int64_t old_shards = shards_of(prefix);
    // If the usual name is in use, the data goes first under the name of the first of two shards.
    CheckpointIndex index{.shards = old_shards == 1 ? 2 : 1};
    AtomicFile data(shard_path(prefix, 0, index.shards), shard_path(prefix, 0, old_shards));
    AtomicFile index_file(index_path(prefix)), state_file(state_path(path_));
    std::uint64_t offset = 0;
    const auto add = [&](const std::string& name, const StoredTensor& written) {
      CheckpointEntry& entry = index.entries[name] = {written};
      entry.offset = std::exchange(offset, offset + written.size);
    };
    for (const auto& [name, array] : contents.tensors) add(name, write_tensor(array, data));
    if (!contents.op_states.empty()) add(std::string(resume_key), write_joined_string(contents.op_states, data));
    index_file.write(index.serialize());
    state_file.write(state_text(state));
    for (AtomicFile* file : {&data, &index_file, &state_file}) file->finish();
    for (AtomicFile* file : {&data, &index_file, &state_file}) file->commit();
    if (old_shards == 1) take_usual_name(prefix, std::move(index));
  }

  /// Ends a save by its plan. If the folder's state names the new checkpoint, the dropped ones are removed. Otherwise
  /// the save failed, and the new one is removed.
  void settle() const {
    if (!path_exists(plan_path())) return;
    tidy([&] {
      const train::CheckpointState plan = StateParser(io::read_file(plan_path())).parse();
      const std::string prefix = join_path(path_, file_name_of(plan.model_checkpoint_path));
      const bool is_saved = is_latest(prefix);
      for (const std::string& name : plan.all_model_checkpoint_paths) {
        if (is_saved != (name == plan.model_checkpoint_path))
          tidy([&] { remove(join_path(path_, file_name_of(name))); });
      }
      if (const std::int64_t shards = shards_of(prefix); shards != 0) remove_shards(prefix, shards);
    });
    try_to_remove(plan_path());
  }

  bool is_latest(const std::string& prefix) const {
    const auto state = train::get_checkpoint_state(path_);
    return state && state->model_checkpoint_path == prefix && train::checkpoint_exists(prefix);
  }

  /// How many data files a checkpoint has, or 0 if it has no index that can be read.
  static std::int64_t shards_of(const std::string& prefix) {
    try {
      return CheckpointIndex::read(InputFile(index_path(prefix)), {}).shards;
    } catch (const NotFoundError&) {
      return 0;
    } catch (const DataLossError&) {
      return 0;
    }
  }

  /// Gives the data its usual name as well, and points the index there. Without links or space, the checkpoint stays
  /// as it is: whole, with all its tensors in the first of two shards.
  static void take_usual_name(const std::string& prefix, CheckpointIndex index) {
    const std::string usual = shard_path(prefix, 0, 1);
    index.shards = 1;
    try {
      AtomicFile index_file(index_path(prefix));
      index_file.write(index.serialize());
      index_file.finish();
      remove_file(usual);
      if (!try_to_link(shard_path(prefix, 0, 2), usual)) return;
      sync_folder(folder_of(prefix));
      index_file.commit();
    } catch (const ResourceExhaustedError&) {
      return;
    }
  }

  /// The prefix of which a name is a shard, or nothing.
  static std::string_view prefix_of_shard(std::string_view name) {
    constexpr std::string_view pattern = ".data-#####-of-#####";
    const std::string_view end = name.substr(name.size() - std::min(name.size(), pattern.size()));
    const auto fits = [](char wanted, char c) { return wanted == '#' ? c >= '0' && c <= '9' : c == wanted; };
    const bool is_shard = std::equal(pattern.begin(), pattern.end(), end.begin(), end.end(), fits);
    return name.substr(0, is_shard ? name.size() - pattern.size() : 0);
  }

  /// Removes a prefix's data files, but for those of a checkpoint that has `kept` shards.
  static void remove_shards(const std::string& prefix, std::int64_t kept) {
    const std::string folder = folder_of(prefix), own = file_name_of(prefix), first = shard_path(own, 0, kept);
    const std::string of_kept = first.substr(first.rfind('-'));
    for (const std::string& name : list_folder(folder)) {
      if (!own.empty() && prefix_of_shard(name) == own && !name.ends_with(of_kept))
        remove_file(join_path(folder, name));
    }
  }

  /// Removes what a save that was killed has left.
  void remove_leftovers() const {
    settle();
    for (const std::string& name : list_folder(path_)) {
      const std::string target = name.substr(0, name.rfind(TemporaryFile::marker));
      if (target != name &&
          (target == "checkpoint" || target.ends_with(".index") || !prefix_of_shard(target).empty())) {
        TemporaryFile::remove_if_abandoned(join_path(path_, name));
      }
    }
  }

  std::string path_;
  FolderLock lock_;
};

}  // namespace weft::detail
