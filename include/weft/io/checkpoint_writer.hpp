#pragma once

#include <sys/file.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/checkpoint_index.hpp"
#include "weft/io/checkpoint_state.hpp"

namespace weft::detail {

/// Writes and removes the checkpoints of one folder, which it makes. Other threads and processes wait their turn.
///
/// Renaming the index into place is what commits a checkpoint, and the data that the present index names is never
/// touched. So at each moment the folder holds the old checkpoint or the new, also for TensorFlow's reader.
class CheckpointFolder {
 public:
  explicit CheckpointFolder(std::string path)
      : path_(std::move(path)), lock_((make_folders(path_), open_folder(path_))) {
    // Where there are no locks, a temporary file may still be in use.
    if (uninterrupted([&] { return ::flock(lock_.number(), LOCK_EX); }) == 0) remove_leftovers();
  }
  ~CheckpointFolder() { ::flock(lock_.number(), LOCK_UN); }  // A forked child would hold on to it.
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;

  /// Writes a checkpoint and then the folder's state. All that needs space is done before anything is replaced.
  void write(const std::string& prefix, const io::NamedArrays& tensors, const train::CheckpointState& state) {
    const std::string usual = shard_path(prefix, 0, 1);
    // If that name is in use, the data goes first under the name of the first of two shards.
    const bool is_taken = names_one_shard(prefix);
    CheckpointIndex index{.shards = is_taken ? 2 : 1};
    const std::string data_path = shard_path(prefix, 0, index.shards);
    AtomicFile data(data_path), index_file(index_path(prefix)), state_file(state_path(path_));
    std::uint64_t offset = 0;
    for (const auto& [name, array] : tensors) offset += (index.entries[name] = write_tensor(array, offset, data)).size;
    index_file.write(index.serialize());
    state_file.write(state_text(state));
    for (AtomicFile* file : {&data, &index_file, &state_file}) file->finish();
    for (AtomicFile* file : {&data, &index_file, &state_file}) file->commit();
    const bool is_usual = !is_taken || take_usual_name(prefix, std::move(index));
    remove_shards(prefix, is_usual ? usual : data_path);
  }

  /// Removes a checkpoint's files, the index first.
  static void remove(const std::string& prefix) {
    remove_file(index_path(prefix));
    remove_file(prefix + ".meta");
    if (path_exists(join_path(folder_of(prefix), "."))) remove_shards(prefix, "");
  }

 private:
  static bool names_one_shard(const std::string& prefix) {
    try {
      return CheckpointIndex::read(InputFile(index_path(prefix)), {}).shards == 1;
    } catch (const NotFoundError&) {
      return false;
    } catch (const DataLossError&) {
      return false;
    }
  }

  static CheckpointEntry write_tensor(const io::AnyArray& array, std::uint64_t offset, OutputFile& file) {
    std::uint32_t checksum = 0;
    std::string lengths, strings;
    if (array.dtype() == DType::string) {
      for (const std::string& value : array.values<std::string>()) {
        append_varint(lengths, value.size());
        checksum = add_length_to_checksum(value.size(), checksum);
      }
      append_fixed(strings, masked(checksum));
      for (const std::string& value : array.values<std::string>()) strings += value;
    }
    const std::string_view bytes = strings.empty() ? view_of(array.bytes()) : strings;
    file.write(lengths);
    file.write(bytes);
    return {{.type = &stored_type_of(array.dtype()),
             .shape = array.shape(),
             .offset = offset,
             .size = lengths.size() + bytes.size(),
             .checksum = masked(crc32c(bytes, checksum))}};
  }

  /// Gives the data its usual name as well, and points the index there. Without links or space, the checkpoint stays
  /// as it is: whole, with all its tensors in the first of two shards.
  static bool take_usual_name(const std::string& prefix, CheckpointIndex index) {
    const std::string usual = shard_path(prefix, 0, 1);
    index.shards = 1;
    try {
      AtomicFile index_file(index_path(prefix));
      index_file.write(index.serialize());
      index_file.finish();
      remove_file(usual);
      if (::link(shard_path(prefix, 0, 2).c_str(), usual.c_str()) != 0) return false;
      open_folder(folder_of(prefix)).sync();
      index_file.commit();
      return true;
    } catch (const ResourceExhaustedError&) {
      return names_one_shard(prefix);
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

  static void remove_shards(const std::string& prefix, const std::string& kept) {
    const std::string folder = folder_of(prefix), own = file_name_of(prefix);
    for (const std::string& name : list_folder(folder)) {
      if (!own.empty() && prefix_of_shard(name) == own && name != file_name_of(kept))
        remove_file(join_path(folder, name));
    }
  }

  /// Removes the temporary files of saves that were killed.
  void remove_leftovers() const {
    for (const std::string& name : list_folder(path_)) {
      const std::string target = name.substr(0, name.rfind(AtomicFile::marker));
      if (target != name &&
          (target == "checkpoint" || target.ends_with(".index") || !prefix_of_shard(target).empty())) {
        ::unlink(join_path(path_, name).c_str());
      }
    }
  }

  std::string path_;
  Descriptor lock_;
};

}  // namespace weft::detail
