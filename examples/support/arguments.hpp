#pragma once

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace example {

/// A command line of `--name value` pairs, with `--help`.
class Arguments {
 public:
  explicit Arguments(std::string summary) : summary_(std::move(summary)) {}

  /// Declares an option whose default is the present `value`. A number must not be below `least`.
  template <class T> Arguments& option(const std::string& name, T& value, const std::string& help, double least = 0) {
    std::ostringstream shown;
    shown << value;
    const auto set = [name, least, &value](std::string_view text) { parse_value(name, text, least, value); };
    options_.push_back({name, shown.str().empty() ? help : help + " (default: " + shown.str() + ")", set});
    return *this;
  }

  /// Sets the options. Returns false if it printed the help instead, and throws for a bad argument.
  bool parse(int argc, char** argv) const {
    const std::vector<std::string> words(argv + 1, argv + argc);
    for (std::size_t i = 0; i < words.size(); i += 2) {
      if (words[i] == "--help" || words[i] == "-h") return print_help(), false;
      const auto found = std::ranges::find(options_, words[i], &Option::name);
      if (found == options_.end()) throw std::invalid_argument("unknown option '" + words[i] + "'; try --help");
      if (i + 1 == words.size()) throw std::invalid_argument(words[i] + " needs a value");
      found->set(words[i + 1]);
    }
    return true;
  }

 private:
  struct Option {
    std::string name, help;
    std::function<void(std::string_view)> set;
  };

  template <class T> static void parse_value(const std::string& name, std::string_view text, double least, T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error == std::errc() && end == text.data() + text.size() && static_cast<double>(value) >= least) return;
      std::ostringstream message;
      message << name << " needs a " << (std::is_integral_v<T> ? "whole " : "") << "number of at least " << least
              << ", not '" << text << "'";
      throw std::invalid_argument(message.str());
    } else {
      value = text;
    }
  }

  void print_help() const {
    std::cout << summary_ << "\n\n";
    for (const Option& option : options_) {
      std::cout << "  " << option.name
                << std::string(std::max<std::size_t>(option.name.size() + 1, 14) - option.name.size(), ' ')
                << option.help << '\n';
    }
  }

  std::string summary_;
  std::vector<Option> options_;
};

/// Runs a program's body, and turns an exception into one line and a failing exit status.
inline int guarded(void (*body)(int, char**), int argc, char** argv) noexcept {
  try {
    body(argc, argv);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace example
