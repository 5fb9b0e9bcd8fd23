#pragma once

#ifndef _WIN32
#include <dlfcn.h>
#endif

#include <filesystem>
#include <initializer_list>
#include <string>
#include <system_error>

#include "weft/core/built_in.hpp"
#include "weft/system/path.hpp"
#include "weft/system/process.hpp"

#ifdef _WIN32
// As <windows.h> declares them. A header-only library must not include that: the program would get its macros, and lose
// the choice of its parts. All other functions of Windows are found through these.
// NOLINTBEGIN(*-identifier,*-identifier-naming)
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryExW(const wchar_t*, void*, unsigned long);
__declspec(dllimport) long long(__stdcall* __stdcall GetProcAddress(HINSTANCE__*, const char*))();
__declspec(dllimport) int __stdcall FreeLibrary(HINSTANCE__*);
__declspec(dllimport) unsigned long __stdcall GetLastError();
__declspec(dllimport) int __stdcall SetThreadErrorMode(unsigned long, unsigned long*);
}
// NOLINTEND(*-identifier,*-identifier-naming)
#endif

namespace weft::detail {

#ifdef _WIN32

/// Gives null and a `cause` if it fails. A bare name is looked for beside the program, in the system and on the PATH,
/// but not in the working directory, where anybody may have put a file of that name.
inline void* open_library(std::filesystem::path file, std::string& cause) {
  constexpr unsigned long fail_without_dialog = 1, search_beside_it = 0x100, search_system_and_program = 0x1000;
  unsigned long mode = 0;
  ::SetThreadErrorMode(fail_without_dialog, &mode);
  void* library = ::LoadLibraryExW(file.make_preferred().c_str(), nullptr,
                                   search_system_and_program | (file.is_absolute() ? search_beside_it : 0));
  const auto code = static_cast<int>(::GetLastError());
  ::SetThreadErrorMode(mode, nullptr);
  if (library != nullptr) return library;
  std::string folders = file.is_absolute() ? "" : environment_variable("PATH").value_or("") + ';';
  for (std::size_t end = 0; library == nullptr && (end = folders.find(';')) != std::string::npos;
       folders.erase(0, end + 1)) {
    const std::filesystem::path folder = system_path(folders.substr(0, end));
    if (folder.is_absolute()) library = open_library(folder / file, cause);
  }
  cause = concat(path_text(file), ": ", std::system_category().message(code));
  return library;
}

inline AnyFunction find_symbol(void* library, const char* name) {
  return reinterpret_cast<AnyFunction>(::GetProcAddress(static_cast<HINSTANCE__*>(library), name));
}

inline void close_library(void* library) { ::FreeLibrary(static_cast<HINSTANCE__*>(library)); }

#else

/// Gives null and a `cause` if it fails.
inline void* open_library(const std::filesystem::path& file, std::string& cause) {
  void* const library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) cause = ::dlerror();
  return library;
}

inline AnyFunction find_symbol(void* library, const char* name) {
  return reinterpret_cast<AnyFunction>(::dlsym(library, name));
}

inline void close_library(void* library) { ::dlclose(library); }

#endif

/// A library of the system or of a vendor. It is never unloaded, since drivers keep threads of their own.
class SharedLibrary {
 public:
  /// Opens the first of the `names` that the system finds.
  SharedLibrary(std::initializer_list<const char*> names) {
    std::string first_cause, cause;
    for (const char* name : names) {
      handle_ = open_library(name, cause);
      name_ = name;
      if (handle_ != nullptr) return;
      if (first_cause.empty()) first_cause = cause;
    }
    fail<NotFoundError>(first_cause);
  }

  AnyFunction find(const char* symbol) const {
    const AnyFunction address = find_symbol(handle_, symbol);
    if (address == nullptr) fail<NotFoundError>(name_, " is too old to have ", symbol);
    return address;
  }

 private:
  void* handle_ = nullptr;
  const char* name_ = nullptr;
};

template <class Signature> struct Imported;

/// A function of such a library. The tests compare its signature with that in the vendor's header.
template <class Result, class... Arguments> struct Imported<Result(Arguments...)> {
  Imported(const SharedLibrary& library, const char* its_name)
      : name(its_name), address(reinterpret_cast<Result (*)(Arguments...)>(library.find(its_name))) {}

  Result operator()(Arguments... arguments) const { return address(arguments...); }

  const char* name;
  Result (*address)(Arguments...);
};

}  // namespace weft::detail
