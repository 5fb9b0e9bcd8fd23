#pragma once

#include "weft/system/hide_macros.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/arrays/borrowed_arrays.hpp"
#include "weft/io/arrays/safetensors_file.hpp"
#include "weft/io/arrays/safetensors_index.hpp"

namespace weft::io {

/// The free text of a safetensors file.
using Metadata = std::map<std::string, std::string>;

/// Reads single tensors of a safetensors file, or of the shards that an index such as "model.safetensors.index.json"
/// lists.
class SafetensorsReader {
 public:
  /// Reads and checks the headers. A path that ends in ".json" is an index, whose shards are in its own folder.
  explicit SafetensorsReader(const Path& path, const Limits& limits = {}) : path_(path) {
    if (!path_.ends_with(".json")) {
      const auto file = open(path_, limits);
      for (const auto& entry : file->header().tensors) file_of_.emplace(entry.first, file);
      return;
    }
    std::map<std::string, File> shards;
    for (const auto& [name, shard] : detail::read_safetensors_index(path_, limits)) {
      File& file = shards[shard];
      if (!file) file = open(detail::join_path(detail::folder_of(path_), shard), limits);
      if (!file->header().tensors.contains(name))
        detail::fail<DataLossError>(path_, " puts ", detail::excerpt(name), " in ", shard, ", which lacks it");
      file_of_.emplace(name, file);
    }
  }

  /// Whether there is a tensor of this name.
  bool has_tensor(const std::string& name) const { return file_of_.contains(name); }

  /// The shape of each tensor.
  std::map<std::string, Shape> shapes() const {
    std::map<std::string, Shape> result;
    for (const auto& [name, file] : file_of_) result.emplace(name, file->header().tensors.at(name).shape);
    return result;
  }

  /// The file's free text, or that of all shards together.
  const Metadata& metadata() const { return metadata_; }

  /// The value of a tensor. A narrow dtype that weft lacks is widened.
  AnyArray get_tensor(const std::string& name) const {
    if (!has_tensor(name)) detail::fail<NotFoundError>(path_, " has no tensor '", name, "'");
    return file_of_.at(name)->read(name);
  }

 private:
  using File = std::shared_ptr<const detail::SafetensorsFile>;

  File open(const std::string& path, const Limits& limits) {
    File file = std::make_shared<const detail::SafetensorsFile>(path, limits);
    metadata_.insert(file->header().metadata.begin(), file->header().metadata.end());
    return file;
  }

  std::string path_;
  std::map<std::string, File> file_of_;
  Metadata metadata_;
};

/// All tensors of a safetensors file, or of the shards that an index lists.
inline NamedArrays read_safetensors(const Path& path, const Limits& limits = {}) {
  const SafetensorsReader reader(path, limits);
  NamedArrays tensors;
  for (const auto& [name, shape] : reader.shapes()) tensors.emplace(name, reader.get_tensor(name));
  return tensors;
}

/// Writes `NamedArrays`, or a list in braces, as a safetensors file, whole or not at all.
inline void write_safetensors(const Path& path, const detail::BorrowedArrays& tensors, const Metadata& metadata = {}) {
  detail::SafetensorsHeader header{{}, metadata};
  std::vector<std::string_view> pieces(2);  // for the header's size and the header
  std::uint64_t end = 0;
  // The widest elements go first, so that all are aligned for a reader that maps the file.
  for (const std::size_t width : {8, 4, 1}) {
    for (const auto& [name, array] : tensors) {
      const detail::StoredType& type = detail::stored_type_of(array->dtype());
      if (type.safetensors_name.empty()) detail::fail("safetensors cannot hold the strings of '", name, "'");
      if (name == detail::safetensors_metadata_key) detail::fail("safetensors reserves the name '", name, "'");
      if (type.bytes != width) continue;
      const std::string_view bytes = pieces.emplace_back(detail::view_of(array->bytes()));
      header.tensors[std::string(name)] = {.type = &type, .shape = array->shape(), .offset = end, .size = bytes.size()};
      end += bytes.size();
    }
  }
  const std::string json = detail::safetensors_json(header);
  std::string size;
  detail::append_fixed<std::uint64_t>(size, json.size());
  pieces[0] = size;
  pieces[1] = json;
  detail::write_pieces(path, pieces);
}

}  // namespace weft::io

#include "weft/system/restore_macros.hpp"
