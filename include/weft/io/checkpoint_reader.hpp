#pragma once

#include "weft/system/hide_macros.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/checkpoint/index.hpp"
#include "weft/io/checkpoint/slices.hpp"
#include "weft/io/checkpoint/tensors.hpp"
#include "weft/io/checkpoint_state.hpp"
#include "weft/io/encoding/formats.hpp"

namespace weft::train {

/// Reads single tensors of a checkpoint in TensorFlow's V2 format, and checks each.
class CheckpointReader {
 public:
  /// Opens the checkpoint of a prefix, such as "run/model-100".
  explicit CheckpointReader(const Path& prefix, const io::Limits& limits = {}) : prefix_(prefix), limits_(limits) {
    // A save may replace the files meanwhile. The data belongs to the index if that is still in place afterwards.
    for (bool is_current = false; !is_current;) {
      const detail::InputFile file = open_index();
      index_ = detail::CheckpointIndex::read(file, limits);
      try {
        first_shard_ = std::make_shared<detail::InputFile>(detail::shard_path(prefix_, 0, index_.shards));
      } catch (const NotFoundError&) {
        first_shard_ = nullptr;  // The index alone can be listed.
      }
      is_current = !file.was_replaced();
    }
  }

  /// Whether there is a tensor of this name.
  bool has_tensor(const std::string& name) const { return index_.entries.contains(name); }

  /// The shape of each tensor.
  std::map<std::string, Shape> get_variable_to_shape_map() const { return listed(&detail::StoredTensor::shape); }

  /// TensorFlow's name for the dtype in which each tensor is stored, such as "float16".
  std::map<std::string, std::string> get_variable_to_dtype_map() const {
    return listed(&detail::StoredTensor::type_name);
  }

  /// The value of a tensor. A narrow dtype that weft lacks is widened.
  io::AnyArray get_tensor(const std::string& name) const {
    if (!has_tensor(name)) detail::fail<NotFoundError>("checkpoint ", prefix_, " has no tensor '", name, "'");
    return detail::with_place(detail::concat("tensor '", name, "' of checkpoint ", prefix_), [&] {
      const detail::CheckpointEntry& entry = index_.entries.at(name);
      if (entry.slices.empty()) return read(entry);
      return detail::join_slices(name, index_, limits_,
                                 [&](const detail::CheckpointEntry& part) { return read(part); });
    });
  }

 private:
  /// As `get_tensor` for numbers, into the memory that `allocate` gives for their dtype and shape.
  template <class Allocate>
  friend void read_in_place(const CheckpointReader& reader, const std::string& name, const Allocate& allocate) {
    const auto found = reader.index_.entries.find(name);
    if (found == reader.index_.entries.end() || !found->second.slices.empty()) {
      const io::AnyArray joined = reader.get_tensor(name);
      if (joined.dtype() == DType::string) detail::fail<UnimplementedError>("tensor '", name, "' holds strings");
      return detail::copy_bytes(allocate(joined.dtype(), joined.shape()), joined.bytes().data(), joined.bytes().size());
    }
    detail::with_place(detail::concat("tensor '", name, "' of checkpoint ", reader.prefix_), [&] {
      const detail::CheckpointEntry& entry = found->second;
      entry.require_supported();
      const DType dtype = entry.type->dtype.value_or(DType::string);
      if (dtype == DType::string) detail::fail<UnimplementedError>("it holds strings");
      reader.with_shard_of(entry, [&](const detail::InputFile& file) {
        entry.require_in(file);
        entry.read_into(file, allocate(dtype, entry.shape));
      });
    });
  }

  detail::InputFile open_index() const {
    try {
      return detail::InputFile(detail::index_path(prefix_));
    } catch (NotFoundError& error) {
      if (!detail::path_exists(prefix_)) throw;
      if (const std::string start = detail::is_regular_file(prefix_) ? detail::InputFile(prefix_).first_bytes() : "";
          !detail::format_of(start).empty()) {
        error.add_context("", detail::concat("; of ", prefix_, ", ", detail::not_a("a checkpoint", start)));
      }
      error.add_context("",
                        "; give a prefix such as run/model-100, not a folder or a file (nor TensorFlow's V1 format)");
      throw;
    }
  }

  template <class T> std::map<std::string, T> listed(T detail::StoredTensor::* member) const {
    std::map<std::string, T> result;
    for (const auto& [name, entry] : index_.entries) {
      const bool is_slice = name.starts_with('\0');
      if (!is_slice && name != detail::resume_key) result.emplace(name, entry.*member);
    }
    return result;
  }

  /// A shard has no header and may start with any bytes, so they are looked at only when a read has failed.
  template <class Read> void with_shard_of(const detail::CheckpointEntry& entry, const Read& read_from) const {
    const auto file =
        entry.shard == 0 && first_shard_
            ? first_shard_
            : std::make_shared<detail::InputFile>(detail::shard_path(prefix_, entry.shard, index_.shards));
    try {
      read_from(*file);
    } catch (const DataLossError&) {
      const std::string start = file->first_bytes();
      if (!start.starts_with(detail::git_lfs_signature)) throw;
      detail::fail<DataLossError>(file->path(), ": ", detail::not_a("a checkpoint's data", start));
    }
  }

  io::AnyArray read(const detail::CheckpointEntry& entry) const {
    entry.require_supported();
    io::AnyArray array;
    with_shard_of(entry, [&](const detail::InputFile& file) {
      array = entry.type->dtype == DType::string ? detail::read_strings(entry, file) : entry.read_numbers(file);
    });
    return array;
  }

  std::string prefix_;
  io::Limits limits_;
  detail::CheckpointIndex index_;
  std::shared_ptr<detail::InputFile> first_shard_;
};

/// Opens the checkpoint of a prefix, or the latest one of a folder.
inline CheckpointReader load_checkpoint(const Path& prefix_or_folder, const io::Limits& limits = {}) {
  if (checkpoint_exists(prefix_or_folder) || !detail::path_exists(detail::state_path(prefix_or_folder))) {
    return CheckpointReader(prefix_or_folder, limits);
  }
  return CheckpointReader(latest_checkpoint(prefix_or_folder).value_or(prefix_or_folder), limits);
}

/// The names and shapes of a checkpoint's tensors, in order of their names.
inline std::vector<std::pair<std::string, Shape>> list_variables(const Path& prefix_or_folder) {
  const auto shapes = load_checkpoint(prefix_or_folder).get_variable_to_shape_map();
  return {shapes.begin(), shapes.end()};
}

/// One tensor of a checkpoint, by a name such as "w" or "w:0".
inline io::AnyArray load_variable(const Path& prefix_or_folder, const std::string& name) {
  return load_checkpoint(prefix_or_folder).get_tensor(name.substr(0, name.size() - (name.ends_with(":0") ? 2 : 0)));
}

}  // namespace weft::train

#include "weft/system/restore_macros.hpp"
