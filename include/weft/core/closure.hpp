// What holds weft's own lambdas, such as each op's kernel. A std::function costs the compiler some twenty functions for
// each lambda, and this four. Users' functions are held in a std::function.
#pragma once

#include <concepts>
#include <utility>

#include "weft/core/hints.hpp"

namespace weft::detail {

/// All of a `Closure` that does not depend on its signature: an object on the heap, which is copied with it.
class UntypedClosure {
 public:
  UntypedClosure() = default;
  WEFT_NEVER_INLINE UntypedClosure(const UntypedClosure& other)
      : object_(other ? other.kind_->copy(other.object_) : nullptr), kind_(other.kind_) {}
  UntypedClosure(UntypedClosure&& other) noexcept : object_(other.object_), kind_(other.kind_) {
    other.object_ = nullptr;
  }
  UntypedClosure& operator=(UntypedClosure other) noexcept {
    std::swap(object_, other.object_);
    std::swap(kind_, other.kind_);
    return *this;
  }
  WEFT_NEVER_INLINE ~UntypedClosure() {
    if (object_ != nullptr) kind_->destroy(object_);
  }

  explicit operator bool() const { return object_ != nullptr; }

 protected:
  struct Kind {
    void* (*copy)(const void* object);
    void (*destroy)(void* object);
  };

  template <class F> static void* copy(const void* object) { return new F(*static_cast<const F*>(object)); }
  template <class F> static void destroy(void* object) { delete static_cast<F*>(object); }
  template <class F> static constexpr Kind kind_of{&copy<F>, &destroy<F>};

  UntypedClosure(void* object, const Kind& kind) : object_(object), kind_(&kind) {}

  void* object_ = nullptr;
  const Kind* kind_ = nullptr;
};

template <class Signature> class Closure;

/// It must not be called while it is empty.
template <class Result, class... Arguments> class Closure<Result(Arguments...)> : public UntypedClosure {
 public:
  Closure() = default;
  template <class F>
    requires(!std::same_as<F, Closure> && requires(F f, Arguments... arguments) { f(arguments...); })
  Closure(F function) : UntypedClosure(new F(std::move(function)), kind_of<F>), call_(&call<F>) {}

  Result operator()(Arguments... arguments) const { return call_(object_, arguments...); }

 private:
  template <class F> static Result call(void* object, Arguments... arguments) {
    return (*static_cast<F*>(object))(arguments...);
  }

  Result (*call_)(void*, Arguments...) = nullptr;
};

}  // namespace weft::detail
