#include "support/arguments.hpp"

#include <CLI/CLI.hpp>

#include <sstream>
#include <type_traits>

namespace example {
namespace {

template <class T>
void declare(CLI::App& app, const std::string& name, T& value, const std::string& help, double least) {
  CLI::Option* option = app.add_option(name, value, help)->required(!name.starts_with('-'));
  if constexpr (!std::is_same_v<T, std::vector<std::string>>) option->capture_default_str()->take_last();
  option->allow_extra_args(false);
  if constexpr (std::is_arithmetic_v<T>) {
    std::ostringstream wanted;
    wanted << "needs a " << (std::is_integral_v<T> ? "whole " : "") << "number of at least " << least;
    option->check([least, wanted = wanted.str()](const std::string& text) {
      return std::strtod(text.c_str(), nullptr) >= least ? "" : wanted + ", not '" + text + "'";
    });
  }
}

}  // namespace

bool Arguments::parse(int argc, char** argv) const {
  CLI::App app(summary_);
  for (const Option& option : options_)
    std::visit([&](auto* value) { declare(app, option.name, *value, option.help, option.least); }, option.value);
  try {
    app.parse(argc, app.ensure_utf8(argv));
    return true;
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return false;
  }
}

}  // namespace example
