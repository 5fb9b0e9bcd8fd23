#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/warning.hpp"
#include "weft/io/encoding/unicode.hpp"
#include "weft/io/file.hpp"
#include "weft/io/limits.hpp"

namespace weft {
namespace train {

/// What a folder's file `checkpoint` says.
struct CheckpointState {
  /// The prefix of the latest checkpoint.
  std::string model_checkpoint_path{};
  /// The prefixes of those that are kept, oldest first.
  std::vector<std::string> all_model_checkpoint_paths{};
};

}  // namespace train

namespace detail {

/// Reads the text form of a protocol buffer that has only strings and numbers, since people also write it by hand.
class StateParser {
 public:
  explicit StateParser(std::string_view text)
      : text_(text.substr(text.starts_with(utf8_mark) ? utf8_mark.size() : 0)) {}

  train::CheckpointState parse() {
    train::CheckpointState state;
    while (skip_blanks(), !text_.empty()) {
      const std::string_view name = take_word();
      skip_blanks();
      if (name.empty() || !text_.rest().starts_with(':')) text_.refuse("expected a line such as name: \"value\"");
      text_.take(1);
      skip_blanks();
      if (name == "model_checkpoint_path") {
        state.model_checkpoint_path = take_string();
      } else if (name == "all_model_checkpoint_paths") {
        state.all_model_checkpoint_paths.push_back(take_string());
      } else if (take_word().empty()) {
        take_string();
      }
    }
    if (state.model_checkpoint_path.empty()) text_.refuse("there is no model_checkpoint_path");
    return state;
  }

 private:
  std::string_view take_until(std::size_t end) { return text_.take(std::min(end, text_.rest().size())); }
  std::string_view take_word() { return take_until(text_.rest().find_first_of(" \t\r\n:#\"'")); }

  void skip_blanks() {
    while (take_until(text_.rest().find_first_not_of(" \t\r\n")), text_.rest().starts_with('#')) {
      take_until(text_.rest().find('\n'));
    }
  }

  std::string take_string() {
    const char quote = text_.fixed<char>();
    if (quote != '"' && quote != '\'') text_.refuse("expected a path in quotes");
    std::string value;
    for (char c = 0; (c = text_.fixed<char>()) != quote;) {
      value += c == '\\' ? take_escape() : c;
      if (c == '\n' || value.back() == '\0') text_.refuse("a path has a zero byte, or no closing quote");
    }
    return value;
  }

  char take_escape() {
    constexpr std::string_view letters = "abfnrtv\\'\"?", meanings = "\a\b\f\n\r\t\v\\'\"?";
    const char first = ByteReader(text_).fixed<char>();
    const std::size_t simple = letters.find(first);
    if (simple != std::string_view::npos || first == 'x') text_.take(1);
    if (simple != std::string_view::npos) return meanings[simple];
    const std::string_view digits = text_.rest().substr(0, first == 'x' ? 2 : 3);
    unsigned char code = 0;
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, first == 'x' ? 16 : 8);
    if (error != std::errc()) text_.refuse("a backslash starts no known escape; write \\\\ for one in a path");
    text_.take(end - digits.data());
    return static_cast<char>(code);
  }

  ByteReader text_;
};

inline std::string state_text(const train::CheckpointState& state) {
  std::string text;
  const auto add = [&](std::string_view name, const std::string& path) {
    text.append(name).append(": \"");
    for (const unsigned char c : path) {
      const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
      text += is_plain ? std::string(1, static_cast<char>(c)) : concat("\\", c >> 6, c >> 3 & 7, c & 7);
    }
    text += "\"\n";
  };
  add("model_checkpoint_path", state.model_checkpoint_path);
  for (const std::string& path : state.all_model_checkpoint_paths) add("all_model_checkpoint_paths", path);
  return text;
}

inline std::string state_path(const std::string& folder) { return join_path(folder, "checkpoint"); }

/// Whether a path starts at a drive or a server of Windows. A state that was written there is read on every system.
inline bool has_windows_root(std::string_view path) {
  return path.starts_with(R"(\\)") || (path.size() > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\'));
}

inline bool is_absolute(std::string_view path) { return path.starts_with('/') || has_windows_root(path); }

inline std::string with_slashes(std::string path) {
  if (is_windows || has_windows_root(path)) std::ranges::replace(path, '\\', '/');
  return path;
}

/// The rest of `path` after the part that is `folder`, if it lies in there.
inline std::optional<std::string> path_within(const std::string& folder, const std::string& path) {
  for (std::size_t slash = path.rfind('/'); slash != std::string::npos;
       slash = slash == 0 ? std::string::npos : path.rfind('/', slash - 1)) {
    std::string rest = path.substr(slash + 1);
    if (concat(rest, "/").starts_with("../")) break;
    if (in_same_folder(path.substr(0, slash + 1), join_path(folder, "."))) return rest;
  }
  return std::nullopt;
}

/// Where `folder` was when its state was written, given the absolute path of its latest checkpoint at that time.
inline std::string former_place(const std::string& folder, const std::string& latest) {
  std::vector<std::string> places;
  for (std::size_t slash = latest.find('/'); slash != std::string::npos; slash = latest.find('/', slash + 1)) {
    const std::string rest = latest.substr(slash + 1);
    if (concat("/", rest, "/").find("/../") != std::string::npos || rest.starts_with('/')) continue;
    if (path_exists(join_path(folder, rest + ".index"))) places.push_back(latest.substr(0, slash + 1));
  }
  if (places.size() > 1) {
    fail<FailedPreconditionError>("the folder has moved, and '", latest, "' may now be '",
                                  latest.substr(places[0].size()), "' or '", latest.substr(places[1].size()),
                                  "' in it; write the right one into this file");
  }
  return places.empty() ? join_path(folder_of(latest), "") : places[0];
}

/// Turns the paths of a folder's state into paths inside that folder, also if it has been moved or copied. Older
/// checkpoints that never were inside are left out.
inline void resolve_paths(const std::string& folder, train::CheckpointState& state) {
  std::string place;
  const auto inside = [&](const std::string& path) -> std::optional<std::string> {
    if (const std::string name = file_name_of(path); name.empty() || name == "..") {
      fail<DataLossError>("'", path, "' is not the prefix of a checkpoint");
    }
    const std::string moved = !place.empty() && path.starts_with(place) ? path.substr(place.size()) : path;
    const auto rest = path_within(folder, is_absolute(moved) ? moved : join_path(join_path(folder, "."), moved));
    if (!rest) return std::nullopt;
    return join_path(folder, *rest);
  };
  const std::string latest = with_slashes(state.model_checkpoint_path);
  if (is_absolute(latest) && !inside(latest)) place = former_place(folder, latest);
  const auto found = inside(latest);
  if (!found) fail<FailedPreconditionError>("'", latest, "' is outside this folder; restore it by its own prefix");
  state.model_checkpoint_path = *found;
  for (const std::string& path : std::exchange(state.all_model_checkpoint_paths, {})) {
    if (const auto older = inside(with_slashes(path))) state.all_model_checkpoint_paths.push_back(*older);
  }
}

}  // namespace detail

namespace train {

/// The checkpoints that a folder's file `checkpoint` lists, as paths inside that folder, or nothing without the file.
inline std::optional<CheckpointState> get_checkpoint_state(const Path& folder, const io::Limits& limits = {}) {
  std::optional<detail::InputFile> file;
  try {
    file.emplace(detail::state_path(folder));
  } catch (const NotFoundError&) {
    return std::nullopt;
  }
  const std::string text = file->read_whole(limits);
  return detail::with_place(file->path(), [&] {
    CheckpointState state = detail::StateParser(text).parse();
    detail::resolve_paths(folder, state);
    return state;
  });
}

/// Whether a checkpoint has this prefix.
inline bool checkpoint_exists(const Path& prefix) { return detail::path_exists(prefix.string() + ".index"); }

/// The prefix of a folder's latest checkpoint, if it has one.
inline std::optional<std::string> latest_checkpoint(const Path& folder) {
  // A second look finds the successor of a checkpoint that another process has just replaced.
  std::string missing;
  while (const auto state = get_checkpoint_state(folder)) {
    if (checkpoint_exists(state->model_checkpoint_path)) return state->model_checkpoint_path;
    if (std::exchange(missing, state->model_checkpoint_path) != state->model_checkpoint_path) continue;
    detail::warn(detail::concat(detail::state_path(folder), " names ", missing, ", but that has no .index file"));
    break;
  }
  return std::nullopt;
}

}  // namespace train
}  // namespace weft

#include "weft/system/restore_macros.hpp"
