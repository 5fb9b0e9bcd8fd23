#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/arrays/zip_writer.hpp"
#include "weft/io/npy.hpp"

namespace weft::io {

/// A file that `numpy.savez` or `savez_compressed` wrote, whose arrays are read when they are asked for.
class NpzFile {
 public:
  /// Opens the file at `path`, and reads only its list of arrays.
  explicit NpzFile(const std::string& path, const ArrayFileOptions& options = {})
      : file_(path), limits_(options.limits) {
    detail::with_path(path, [&] {
      if (file_.size() >= 6 && file_.read_at(0, 6) == detail::npy_magic)
        detail::fail("this is one array; read it with read_npy");
      const std::vector<detail::ZipEntry> entries = detail::read_zip_directory(file_, limits_);
      for (const detail::ZipEntry& entry : entries) add(entry);
      if (names_.empty() && !entries.empty()) {
        detail::fail("this is not an .npz file, but a zip archive of other files, such as ",
                     detail::excerpt(entries[0].name));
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
    std::uint64_t total = 0;
    for (const auto& [name, entry] : entries_) total += std::min(entry.size, UINT64_MAX - total);
    if (total > file_.size())
      detail::check_limit(file_.path() + ": the decompressed size", total, limits_.decompressed_bytes,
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
    const auto found = entries_.find(name);
    if (found == entries_.end()) {
      detail::fail<NotFoundError>(file_.path(), ": there is no array ", detail::excerpt(name), " among ",
                                  detail::excerpts(names_));
    }
    const auto read_member = [&] {
      detail::ZipMember member(file_, found->second);
      detail::ByteSource source = member.source(limits);
      return detail::read_npy_header(source).read<T>(source);
    };
    return detail::with_path(file_.path(), read_member, "array " + detail::excerpt(name) + ": ");
  }

  void add(detail::ZipEntry entry) {
    if (!entry.name.ends_with(".npy") || entry.name.starts_with("__MACOSX/")) {
      const detail::ZipMember other(file_, entry);  // throws if the name looks foreign only because it is damaged
      return;
    }
    names_.push_back(entry.name.substr(0, entry.name.size() - 4));
    if (!entries_.emplace(names_.back(), std::move(entry)).second)
      detail::fail<DataLossError>("two arrays are called ", detail::excerpt(names_.back()));
  }

  detail::InputFile file_;
  Limits limits_;
  std::vector<std::string> names_;
  std::map<std::string, detail::ZipEntry> entries_;
};

/// All the arrays in a .npz file, by name.
inline NamedArrays read_npz(const std::string& path, const ArrayFileOptions& options = {}) {
  return NpzFile(path, options).read_all();
}

/// The keyword arguments of `write_npz`.
struct WriteNpzOptions {
  bool compressed = false;
};

/// Writes named arrays for `numpy.load`, as in `write_npz(path, {{"x", x}, {"y", y}})`.
inline void write_npz(const std::string& path, const NamedArrays& arrays, const WriteNpzOptions& options = {}) {
  detail::ZipWriter archive;
  for (const auto& [name, array] : arrays) {
    // Whoever unzips the file must get nothing outside their folder.
    const bool escapes = name.starts_with('/') || ('/' + name).find("/../") != std::string::npos;
    if (escapes || name.find_first_of(std::string{'\\', '\0'}) != std::string::npos || !detail::is_utf8(name) ||
        name.size() > 65000)
      detail::fail(path, ": ", detail::excerpt(name),
                   " cannot name an array: it must be text that is a relative path without '..'");
    archive.add(name + ".npy", detail::npy_bytes(array), options.compressed);
  }
  write_file(path, archive.finish());
}

}  // namespace weft::io
