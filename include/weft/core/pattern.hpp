#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "weft/core/error.hpp"

namespace weft::detail {

/// A regular expression over names: literals, `.`, classes, `\d`, `\w`, groups, `|`, `*`, `+`, `?`, `^` and `$`.
/// <regex> would add seconds to the build of every user's file.
class Pattern {
 public:
  explicit Pattern(std::string_view text) : text_(text) { matches_start_of(""); }

  bool matches_start_of(std::string_view name) const {
    Matcher matcher{text_, name};
    Positions start(name.size() + 1);
    start[0] = true;
    const Positions ends = matcher.alternatives(start);
    if (matcher.at < text_.size()) matcher.refuse();
    return ends != Positions(ends.size());
  }

 private:
  /// The places in the name at which a match can stand. Tracking all at once needs no backtracking.
  using Positions = std::vector<bool>;

  struct Matcher {
    [[noreturn]] void refuse() const { fail("cannot read the pattern '", text, "' at position ", at); }

    bool accept(char c) {
      if (at == text.size() || text[at] != c) return false;
      ++at;
      return true;
    }
    char next() {
      if (at == text.size()) refuse();
      return text[at++];
    }

    static Positions either(Positions a, const Positions& b) {
      for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] || b[i];
      return a;
    }

    Positions alternatives(const Positions& from) {
      Positions reached = from;
      while (at < text.size() && text[at] != '|' && text[at] != ')') reached = repeated(reached);
      return accept('|') ? either(reached, alternatives(from)) : reached;
    }

    Positions repeated(const Positions& from) {
      const std::size_t start = at;
      Positions reached = atom(from);
      if (accept('?')) return either(reached, from);
      const bool optional = accept('*');
      if (!optional && !accept('+')) return reached;
      accept('?');  // a lazy repeat matches the same names
      const std::size_t end = at;
      for (Positions before; before != reached; at = end) {
        before = reached;
        at = start;
        reached = either(reached, atom(reached));
      }
      return optional ? either(reached, from) : reached;
    }

    Positions atom(const Positions& from) {
      Positions reached(from.size());
      if (accept('(')) {
        reached = alternatives(from);
        if (!accept(')')) refuse();
      } else if (accept('^')) {
        reached.front() = from.front();
      } else if (accept('$')) {
        reached.back() = from.back();
      } else {
        const std::size_t start = at;
        admits('\0');
        for (std::size_t i = 0; i < name.size(); ++i) {
          at = start;
          reached[i + 1] = admits(name[i]) && from[i];
        }
      }
      return reached;
    }

    /// Reads what stands for one character.
    bool admits(char c) {
      if (accept('.')) return true;
      if (!accept('[')) {
        if (std::string_view("*+?{").find(text[at]) != std::string_view::npos) refuse();
        return admits_member(c, false);
      }
      const bool negated = accept('^');
      bool found = false;
      while (!accept(']')) found = admits_member(c, true) || found;
      return found != negated;
    }

    bool admits_member(char c, bool in_class) {
      const bool is_digit = c >= '0' && c <= '9';
      char low = next();
      if (low == '\\') {
        if (accept('d')) return is_digit;
        if (accept('w')) return is_digit || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        low = next();
        if ((low >= 'a' && low <= 'z') || (low >= 'A' && low <= 'Z')) refuse();
      }
      const char high = in_class && !text.substr(at).starts_with("-]") && accept('-') ? next() : low;
      return c >= low && c <= high;
    }

    std::string_view text, name;
    std::size_t at = 0;
  };

  std::string_view text_;
};

}  // namespace weft::detail
