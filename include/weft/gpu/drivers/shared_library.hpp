#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "weft/core/error.hpp"

namespace weft::detail::gpu {

/// A vendor's library. It is never unloaded, since drivers keep threads of their own.
class SharedLibrary {
 public:
  /// Opens the first of the `names` that the system finds.
  SharedLibrary(std::initializer_list<const char*> names) {
    std::string first_error;
    for (const char* name : names) {
      handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
      name_ = name;
      if (handle_ != nullptr) return;
      if (first_error.empty()) first_error = dlerror();
    }
    fail<NotFoundError>(first_error);
  }

  void* find(const char* symbol) const {
    void* const address = dlsym(handle_, symbol);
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

}  // namespace weft::detail::gpu
