#pragma once

#include <concepts>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace example {

/// A command line of `--name value` pairs, with `--help`. CLI11 parses it in arguments.cpp, and so is compiled once.
class Arguments {
 public:
  using Value = std::variant<std::string*, std::vector<std::string>*, double*, float*, int*, long*, long long*,
                             unsigned*, unsigned long*, unsigned long long*>;

  explicit Arguments(std::string summary) : summary_(std::move(summary)) {}

  /// Declares an option whose default is the present `value`. A number must not be below `least`, and a vector
  /// takes the option several times. A name without dashes is an argument that must be there.
  template <class T>
    requires std::convertible_to<T*, Value>
  Arguments& option(const std::string& name, T& value, const std::string& help, double least = 0) {
    options_.push_back({name, help, &value, least});
    return *this;
  }

  /// Sets the options. Returns false if it printed the help instead, and throws for a bad argument.
  bool parse(int argc, char** argv) const;

 private:
  struct Option {
    std::string name, help;
    Value value;
    double least;
  };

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
