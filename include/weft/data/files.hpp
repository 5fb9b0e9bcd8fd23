#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/data/file_readers.hpp"
#include "weft/data/sources.hpp"
#include "weft/io/files/pattern.hpp"

// Datasets of files, which are read as they are needed and in constant memory.
namespace weft {
namespace detail {

/// The strings of an array of any shape, one by one.
inline StagePtr paths_stage(const Argument& paths) {
  return make_stage({{DType::string}, {Shape{}}}, {}, {paths}, [paths](const Pass& pass) -> CursorPtr {
    const auto all = pass.value_of(paths);
    return std::make_unique<IndexCursor>(
        "paths", all->size(), [all](std::size_t i) { return string_element(all->values<std::string>()[i]); },
        [paths, values = pass.without_caches()](StringsAre kind) { return values.fingerprint(paths, kind); });
  });
}

}  // namespace detail

namespace data {

/// The files of a dataset: a path, a list of them, a string tensor or a dataset of strings.
class Filenames {
 public:
  /// One file.
  template <std::convertible_to<Path> P> Filenames(const P& path) : Filenames({Path(path)}) {}
  /// The files in braces.
  Filenames(std::initializer_list<Path> paths) : Filenames(texts_of(paths)) {}
  /// The files in a vector of paths.
  Filenames(const std::vector<std::filesystem::path>& paths) : Filenames(texts_of(paths)) {}
  /// The files in a vector, an array or a tensor of strings.
  template <detail::TensorOrValue X>
    requires(detail::String<detail::ElementOf<X>> && !detail::Single<X>)
  Filenames(const X& paths) : stage_(detail::paths_stage(detail::argument_of(paths))) {}
  /// The files that a dataset names.
  Filenames(const Dataset<std::string>& paths) : stage_(stage_of(paths)) {}

 private:
  friend const detail::StagePtr& stage_of(const Filenames& files) { return files.stage_; }

  template <class Paths> static std::vector<std::string> texts_of(const Paths& paths) {
    std::vector<std::string> texts;
    texts.reserve(paths.size());
    for (const auto& path : paths) texts.push_back(Path(path).string());
    return texts;
  }

  detail::StagePtr stage_;
};

/// The keyword arguments of `list_files`.
struct ListFilesOptions {
  /// Without it, the paths are sorted.
  bool shuffle = true;
  Seed seed{};
};

/// The paths that match a pattern with `*`, `?` and `[a-z]` at the time of this call; throws if there are none.
inline Dataset<std::string> list_files(const Path& pattern, const ListFilesOptions& options = {}) {
  const std::vector<std::string> paths = detail::matching_paths(pattern);
  const Dataset<std::string> sorted = from_tensor_slices(paths);
  return options.shuffle ? sorted.shuffle(paths.size(), {.seed = options.seed}) : sorted;
}

/// The keyword arguments of a TextLineDataset.
struct TextLineOptions {
  io::Compression compression = io::Compression::none;
  io::Limits limits{};
};

/// The lines of text files, without their line ends.
class TextLineDataset : public Dataset<std::string> {
 public:
  /// Reads the lines of `files`, one file after another.
  explicit TextLineDataset(const Filenames& files, const TextLineOptions& options = {})
      : Dataset(detail::reader_stage(
            "lines", stage_of(files), stage_of(files)->structure, [options](const std::string& path) {
              return std::make_unique<detail::LineReader>(path, options.compression, options.limits);
            })) {}
};

/// The records of TFRecord files.
class TFRecordDataset : public Dataset<std::string> {
 public:
  /// Reads the records of `files`, one file after another.
  explicit TFRecordDataset(const Filenames& files, const io::TFRecordOptions& options = {})
      : Dataset(detail::reader_stage(
            "records", stage_of(files), stage_of(files)->structure,
            [options](const std::string& path) { return std::make_unique<detail::RecordReader>(path, options); })) {}
};

}  // namespace data
}  // namespace weft
