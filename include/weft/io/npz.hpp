#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/io/arrays/borrowed_arrays.hpp"
#include "weft/io/arrays/zip_reader.hpp"
#include "weft/io/arrays/zip_writer.hpp"
#include "weft/io/npy.hpp"

namespace weft::io {

/// A file that `numpy.savez` or `savez_compressed` wrote, whose arrays are read when they are asked for.
class NpzFile {
 public:
  /// Opens the file at `path`, and reads only its list of arrays.
  explicit NpzFile(const Path& path, const ArrayFileOptions& options = {}) : path_(path), limits_(options.limits) {
    detail::InputFile file(path);
    detail::with_path(path, [&] {
      if (file.first_bytes().starts_with(detail::npy_magic)) detail::fail("this is one array; read it with read_npy");
      archive_ = std::make_unique<detail::ZipReader>(std::move(file), limits_);
      for (std::uint64_t index = 0; index < archive_->count(); ++index) add(index);
      if (names_.empty() && archive_->count() != 0) {
        detail::fail("this is not an .npz file, but a zip archive of other files, such as ",
                     detail::excerpt(archive_->status(0).name));
      }
    });
  }

  /// The names of the arrays, in the order of the file.
  const std::vector<std::string>& names() const { return names_; }

  /// One array, converted as by `read_npy`.
  template <detail::ReadableAs T = AnyArray> auto read(const std::string& name) const { return read<T>(name, limits_); }

  /// Every array.
  NamedArrays read_all() const {
    // Members may share their bytes, so even plain ones can be larger together than the file.
    if (total_bytes_ > archive_->file_size())
      detail::check_limit(path_ + ": the decompressed size", total_bytes_, limits_.decompressed_bytes,
                          "decompressed_bytes");
    NamedArrays arrays;
    Limits left = limits_;
    for (const std::string& name : names_) {
      const AnyArray& array = arrays.emplace(name, read<AnyArray>(name, left)).first->second;
      const std::uint64_t held =
          array.dtype() == DType::string ? array.size() * sizeof(std::string) : array.bytes().size();
      left.decompressed_bytes -= std::min(held, left.decompressed_bytes);
    }
    return arrays;
  }

 private:
  template <class T>
  std::conditional_t<std::same_as<T, AnyArray>, AnyArray, xt::xarray<T>> read(const std::string& name,
                                                                              const Limits& limits) const {
    const auto found = indices_.find(name);
    if (found == indices_.end()) {
      detail::fail<NotFoundError>(path_, ": there is no array ", detail::excerpt(name), " among ",
                                  detail::excerpts(names_));
    }
    const auto read_member = [&] {
      return archive_->read_member(found->second, limits, [](detail::ByteSource& source) {
        return detail::read_npy_header(source).read<T>(source);
      });
    };
    return detail::with_path(path_, read_member, "array " + detail::excerpt(name) + ": ");
  }

  void add(std::uint64_t index) {
    const zip_stat_t member = archive_->status(index);
    const std::string_view name = member.name;
    if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) return;
    names_.emplace_back(name.substr(0, name.size() - 4));
    if (!indices_.emplace(names_.back(), index).second)
      detail::fail<DataLossError>("two arrays are called ", detail::excerpt(names_.back()));
    total_bytes_ += std::min<std::uint64_t>(member.size, UINT64_MAX - total_bytes_);
  }

  std::string path_;
  Limits limits_;
  std::unique_ptr<detail::ZipReader> archive_;
  std::vector<std::string> names_;
  std::map<std::string, std::uint64_t> indices_;
  std::uint64_t total_bytes_ = 0;
};

/// All the arrays in a .npz file, by name.
inline NamedArrays read_npz(const Path& path, const ArrayFileOptions& options = {}) {
  return NpzFile(path, options).read_all();
}

/// The keyword arguments of `write_npz`.
struct WriteNpzOptions {
  bool compressed = false;
};

/// Writes `NamedArrays`, or a list in braces, for `numpy.load`, as in `write_npz(path, {{"x", x}, {"y", y}})`.
inline void write_npz(const Path& path, const detail::BorrowedArrays& arrays, const WriteNpzOptions& options = {}) {
  detail::ZipWriter archive(path);
  for (const auto& [name, array] : arrays) {
    // Whoever unzips the file must get nothing outside their folder.
    const bool escapes = name.starts_with('/') || detail::concat("/", name).find("/../") != std::string::npos;
    if (escapes || name.find_first_of(std::string{'\\', '\0'}) != std::string::npos || !detail::is_utf8(name) ||
        name.size() > 65000)
      detail::fail(path, ": ", detail::excerpt(name),
                   " cannot name an array: it must be text that is a relative path without '..'");
    archive.add(detail::concat(name, ".npy"), detail::NpyContents::of(*array), options.compressed);
  }
  archive.commit();
}

}  // namespace weft::io

#include "weft/system/restore_macros.hpp"
