#pragma once

#include <memory>

namespace weft::detail {

/// Owns an object. Unlike `make_shared`, it adds no code for counting references to each type.
template <class T> std::shared_ptr<void> share_untyped(T* object) {
  return {static_cast<void*>(object), +[](void* owned) { delete static_cast<T*>(owned); }};
}

/// The same for a pointer that keeps its type.
template <class T> std::shared_ptr<T> share(T* object) { return {share_untyped(object), object}; }

}  // namespace weft::detail
