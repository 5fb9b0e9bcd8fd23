#pragma once

#ifdef _WIN32
#include <process.h>
#else
#include <unistd.h>
#endif

#include <array>
#include <cstdlib>
#include <optional>
#include <string>

#include "weft/system/path.hpp"

namespace weft::detail {

/// As UTF-8, since it may hold a path.
inline std::optional<std::string> environment_variable(const std::string& name) {
#ifdef _WIN32
  const wchar_t* const value = ::_wgetenv(system_path(name).c_str());
#else
  const char* const value = std::getenv(name.c_str());
#endif
  return value == nullptr ? std::nullopt : std::optional(path_text(value));
}

inline int process_number() {
#ifdef _WIN32
  return ::_getpid();
#else
  return ::getpid();
#endif
}

inline std::string host_name() {
#ifdef _WIN32
  return environment_variable("COMPUTERNAME").value_or("");
#else
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
#endif
}

/// Where this user's programs keep what they can make again. It is empty if the environment does not say.
inline std::string user_cache_folder() {
  const auto below = [](const char* variable, const char* rest) {
    const std::string root = environment_variable(variable).value_or("");
    return system_path(root).is_absolute() ? root + rest : std::string();
  };
#if defined(_WIN32)
  return below("LOCALAPPDATA", "");
#elif defined(__APPLE__)
  return below("HOME", "/Library/Caches");
#else
  const std::string standard = below("XDG_CACHE_HOME", "");
  return standard.empty() ? below("HOME", "/.cache") : standard;
#endif
}

}  // namespace weft::detail
