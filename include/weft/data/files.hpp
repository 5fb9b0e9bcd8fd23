#pragma once

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/data/file_readers.hpp"
#include "weft/data/sources.hpp"

// Datasets of files, which are read as they are needed and in constant memory.
namespace weft {
namespace detail {

inline std::vector<std::string> matching_paths(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&found, &::globfree);
  const auto is_fatal = [](const char* /*folder*/, int code) { return code == ENOENT || code == ENOTDIR ? 0 : 1; };
  const int status = ::glob(pattern.c_str(), GLOB_NOSORT, is_fatal, &found);
  if (status == GLOB_NOMATCH) fail<NotFoundError>("no file matches '", pattern, "'");
  if (status == GLOB_NOSPACE) fail<ResourceExhaustedError>("too many files match '", pattern, "'");
  if (status != 0) fail<PermissionDeniedError>("cannot list all the folders of '", pattern, "'");
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::sort(paths.begin(), paths.end());  // by bytes, where glob would go by the locale
  return paths;
}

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
  template <std::convertible_to<std::string> Path> Filenames(const Path& path) : Filenames({std::string(path)}) {}
  /// The files in braces.
  Filenames(std::initializer_list<std::string> paths) : Filenames(std::vector(paths)) {}
  /// The files in a vector, an array or a tensor of strings.
  template <detail::TensorOrValue X>
    requires(detail::String<detail::ElementOf<X>> && !detail::Single<X>)
  Filenames(const X& paths) : stage_(detail::paths_stage(detail::argument_of(paths))) {}
  /// The files that a dataset names.
  Filenames(const Dataset<std::string>& paths) : stage_(stage_of(paths)) {}

 private:
  friend const detail::StagePtr& stage_of(const Filenames& files) { return files.stage_; }

  detail::StagePtr stage_;
};

/// The keyword arguments of `list_files`.
struct ListFilesOptions {
  /// Without it, the paths are sorted.
  bool shuffle = true;
  Seed seed{};
};

/// The paths that match a pattern with `*`, `?` and `[a-z]` at the time of this call; throws if there are none.
inline Dataset<std::string> list_files(const std::string& pattern, const ListFilesOptions& options = {}) {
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
