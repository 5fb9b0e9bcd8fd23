#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/model/plain_op.hpp"
#include "weft/model/value.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"
#include "weft/session/run.hpp"

namespace weft::detail::onnx {

struct StringConcat {
  static constexpr auto type = "StringConcat";

  static Shapes infer(const Shapes& inputs) { return {broadcast(inputs[0], inputs[1])}; }

  static void run(const Frame& frame, const Shapes& shapes) {
    const Shape shape = infer(shapes)[0];
    const Broadcast first(shapes[0], shape), second(shapes[1], shape);
    Text* const joined = frame.allocate<Text>(0, shape);
    for (std::size_t i = 0; i < count_of(shape); ++i) {
      std::string text(frame.input<Text>(0)[first.offset(i)].view());
      joined[i] = frame.run.keep(std::move(text.append(frame.input<Text>(1)[second.offset(i)].view())));
    }
  }
};

/// Gives the pieces along a new last axis, filled up with empty strings, and their numbers.
struct StringSplit {
  static constexpr auto type = "StringSplit";

  static Shapes infer(const Shapes& inputs) { return {with_new_axis(inputs[0], -1, None), inputs[0]}; }

  void run(const Frame& frame, const Shapes& shapes) const {
    std::vector<std::vector<std::string_view>> rows(count_of(shapes[0]));
    auto* const counts = frame.allocate<std::int64_t>(1, shapes[0]);
    std::size_t width = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i] = pieces_of(frame.input<Text>(0)[i].view());
      counts[i] = std::ssize(rows[i]);
      width = std::max(width, rows[i].size());
    }
    Text* out = frame.allocate<Text>(0, with_new_axis(shapes[0], -1, static_cast<Dim>(width)));
    for (const std::vector<std::string_view>& row : rows) {
      for (std::size_t i = 0; i < width; ++i) *out++ = i < row.size() ? frame.run.keep(std::string(row[i])) : Text{};
    }
  }

  /// Without a delimiter, any run of white space separates two pieces, and no piece is empty.
  std::vector<std::string_view> pieces_of(std::string_view rest) const {
    constexpr std::string_view spaces = " \t\n\v\f\r";
    std::vector<std::string_view> pieces;
    while (true) {
      if (delimiter.empty()) rest.remove_prefix(std::min(rest.find_first_not_of(spaces), rest.size()));
      if (delimiter.empty() && rest.empty()) return pieces;
      const std::size_t found = delimiter.empty() ? rest.find_first_of(spaces) : rest.find(delimiter);
      const std::size_t end = std::ssize(pieces) == most_cuts ? std::string_view::npos : found;
      pieces.push_back(rest.substr(0, end));
      if (end == std::string_view::npos) return pieces;
      rest.remove_prefix(end + delimiter.size());
    }
  }

  std::string delimiter;
  /// Negative for any number.
  Dim most_cuts;
  WEFT_ATTRIBUTES(delimiter, most_cuts)
};

struct WordList : std::vector<std::string> {
  friend std::string attribute_of(const WordList& words) {
    std::string text;
    for (const std::string& word : words) text += detail::concat(word.size(), ":", word);
    return text;
  }
};

/// Drops stop words and changes the case of the rest. If none is left, it gives one empty string.
struct StringNormalizer {
  static constexpr auto type = "StringNormalizer";

  static Shapes infer(const Shapes& inputs) {
    if (!inputs[0].is_compatible_with({None}) && !inputs[0].is_compatible_with({1, None}))
      fail("the words must be a vector or one row, but have shape ", inputs[0]);
    return {inputs[0].with(-1, None)};
  }

  void run(const Frame& frame, const Shapes& shapes) const {
    std::vector<Text> kept;
    for (std::size_t i = 0; i < count_of(shapes[0]); ++i) {
      const Text word = frame.input<Text>(0)[i];
      if (!stop_words.empty() && std::ranges::binary_search(stop_words, compared(word.view()))) continue;
      kept.push_back(action == "NONE" ? word : frame.run.keep(in_case(word.view(), action == "UPPER")));
    }
    if (kept.empty()) kept.emplace_back();
    std::ranges::copy(kept, frame.allocate<Text>(0, shapes[0].with(-1, std::ssize(kept))));
  }

  std::string compared(std::string_view word) const { return minds_case ? std::string(word) : in_case(word, false); }

  static std::string in_case(std::string_view word, bool upper) {
    std::string changed(word);
    const char from = upper ? 'a' : 'A', to = upper ? 'A' : 'a';
    for (char& letter : changed) {
      if (static_cast<unsigned char>(letter) > 127) fail<UnimplementedError>("weft changes the case of ASCII only");
      if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
    }
    return changed;
  }

  std::string action;
  bool minds_case;
  /// As they are compared, and sorted.
  WordList stop_words{};
  WEFT_ATTRIBUTES(action, minds_case, stop_words)
};

inline Value string_input(const OnnxNode& n, std::size_t i) {
  if (n[i].dtype() != DType::string) fail("input ", i, " must be a string, but is ", to_string(n[i].dtype()));
  return n[i];
}

inline void add_string_ops(OnnxTable& table) {
  table["StringConcat"] = [](const OnnxNode& n) -> Values {
    return add_plain(StringConcat{}, {DType::string}, {string_input(n, 0), string_input(n, 1)});
  };
  table["StringSplit"] = [](const OnnxNode& n) -> Values {
    const StringSplit how{n.attr<std::string>("delimiter", ""), n.attr<Dim>("maxsplit", -1)};
    return add_plain(how, {DType::string, DType::int64}, {string_input(n, 0)});
  };
  table["StringNormalizer"] = [](const OnnxNode& n) -> Values {
    StringNormalizer how{choice(n, "case_change_action", {"NONE", "LOWER", "UPPER"}),
                         n.attr<bool>("is_case_sensitive", false)};
    // Some languages change the case even of ASCII in ways of their own.
    const auto locale = n.attr<std::string>("locale", "C");
    if (locale != "C" && !locale.starts_with("en")) fail<UnimplementedError>("weft knows no locale '", locale, "'");
    for (const std::string& word : n.attr<std::vector<std::string>>("stopwords", {}))
      how.stop_words.push_back(how.compared(word));
    std::ranges::sort(how.stop_words);
    return add_plain(how, {DType::string}, {string_input(n, 0)});
  };
}

}  // namespace weft::detail::onnx
