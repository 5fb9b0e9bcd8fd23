#pragma once

#include <algorithm>
#include <concepts>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "weft/core/error.hpp"

// Inside weft a path is UTF-8 text, as it is in string tensors, in messages and in the files that name other files.
namespace weft {
namespace detail {

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

/// What may stand between the names of a path.
inline constexpr std::string_view path_separators = is_windows ? "/\\" : "/";

#ifdef _WIN32
inline std::string path_text(const std::filesystem::path& path) {
  try {
    const std::u8string text = path.u8string();
    return {text.begin(), text.end()};
  } catch (const std::system_error&) {
    fail("a path is not valid Unicode");
  }
}

inline std::filesystem::path system_path(const std::string& text) {
  try {
    return std::u8string(text.begin(), text.end());
  } catch (const std::system_error&) {
    fail("the path '", text, "' is not UTF-8; pass text in another encoding as a std::filesystem::path");
  }
}
#else
inline std::string path_text(const std::filesystem::path& path) { return path.native(); }
inline std::filesystem::path system_path(const std::string& text) { return text; }
#endif

/// For a call that would end the path at a zero byte, and so reach another file.
inline std::filesystem::path checked_path(const std::string& text) {
  if (text.find('\0') != std::string::npos) fail("a path cannot hold a zero byte, but one follows ", text.c_str());
  return system_path(text);
}

/// An empty folder is the working directory.
inline std::string folder_of(const std::string& path) { return path_text(system_path(path).parent_path()); }

/// This takes any bytes, since it is also asked of text that may be no path.
inline std::string file_name_of(std::string_view path) {
  return std::string(path.substr(path.find_last_of(is_windows ? "/\\:" : "/") + 1));
}

/// Whether a name leads to an entry of the folder that it is joined to, and nowhere else.
inline bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && file_name_of(name) == name;
}

/// Every system takes a slash, so the result is the same on all.
inline std::string join_path(const std::string& folder, const std::string& name) {
  if (system_path(name).has_root_path()) return name;
  return file_name_of(folder).empty() ? folder + name : folder + '/' + name;
}

}  // namespace detail

/// The name of a file or folder: a `std::filesystem::path`, or a string, which is UTF-8 on every system.
class Path {
 public:
  /// No path.
  Path() = default;

  /// From a string, a `std::filesystem::path`, or anything else that makes one, such as a wide string.
  template <class Source>
    requires(!std::same_as<Source, Path> && (std::constructible_from<std::string, const Source&> ||
                                             std::constructible_from<std::filesystem::path, const Source&>))
  Path(const Source& source) {
    if constexpr (std::constructible_from<std::string, const Source&>) {
      text_ = std::string(source);
    } else {
      text_ = detail::path_text(std::filesystem::path(source));
    }
  }

  /// As UTF-8.
  const std::string& string() const { return text_; }
  /// The same.
  operator const std::string&() const { return text_; }
  /// Whether there is no path.
  bool empty() const { return text_.empty(); }

 private:
  friend void append(std::string& text, const Path& path) { text += path.text_; }

  std::string text_;
};

}  // namespace weft
