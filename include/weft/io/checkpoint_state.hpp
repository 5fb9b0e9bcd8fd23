#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/warning.hpp"
#include "weft/io/file.hpp"
#include "weft/io/limits.hpp"
#include "weft/io/unicode.hpp"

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

/// Of a path that could lead out of the folder only the last name counts, which also lets the folder be moved.
inline std::string path_inside(const std::string& folder, const std::string& path) {
  const bool may_leave = path.starts_with('/') || concat("/", path, "/").find("/../") != std::string::npos;
  const std::string name = may_leave ? file_name_of(path) : path;
  if (name.empty() || name == "..") fail<DataLossError>("'", path, "' is not the prefix of a checkpoint");
  return join_path(folder, name);
}

}  // namespace detail

namespace train {

/// The checkpoints that a folder's file `checkpoint` lists, as paths inside that folder, or nothing without the file.
inline std::optional<CheckpointState> get_checkpoint_state(const std::string& folder, const io::Limits& limits = {}) {
  std::optional<detail::InputFile> file;
  try {
    file.emplace(detail::state_path(folder));
  } catch (const NotFoundError&) {
    return std::nullopt;
  }
  const std::string text = file->read_whole(limits);
  return detail::with_place(file->path(), [&] {
    CheckpointState state = detail::StateParser(text).parse();
    state.model_checkpoint_path = detail::path_inside(folder, state.model_checkpoint_path);
    for (std::string& path : state.all_model_checkpoint_paths) path = detail::path_inside(folder, path);
    return state;
  });
}

/// Whether a checkpoint has this prefix.
inline bool checkpoint_exists(const std::string& prefix) { return detail::path_exists(prefix + ".index"); }

/// The prefix of a folder's latest checkpoint, if it has one.
inline std::optional<std::string> latest_checkpoint(const std::string& folder) {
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
