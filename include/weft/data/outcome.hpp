#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <utility>

#include "weft/data/components.hpp"
#include "weft/data/exceptions.hpp"
#include "weft/data/interruptible.hpp"

namespace weft::detail {

/// An exception that waits to be thrown, in a buffer or in a checkpoint.
class Failure {
 public:
  /// An unknown `kind` becomes a `std::runtime_error`.
  Failure(std::uint64_t its_kind, std::string its_message) : kind(its_kind), message(std::move(its_message)) {}

  /// The exception that is being handled.
  static Failure current() {
    Failure failure(0, message_of(std::current_exception()));
    try {
      throw;
    } catch (const Error& error) {
      for (std::size_t i = 0; i < kinds().size(); ++i) {
        if (typeid(error) == *kinds()[i].type) return {i + 1, error.what()};
      }
      failure.original_ = std::current_exception();
    } catch (...) {
      failure.original_ = std::current_exception();
    }
    return failure;
  }

  /// One of weft's errors is thrown as a new object each time, since whoever catches it may add to its message.
  [[noreturn]] void raise() const {
    if (original_) std::rethrow_exception(original_);
    if (kind - 1 < kinds().size()) kinds()[kind - 1].raise(message);
    throw std::runtime_error(message);
  }

  std::uint64_t kind;
  std::string message;

 private:
  struct Kind {
    const std::type_info* type;
    void (*raise)(const std::string&);
  };

  template <class... Errors> static std::array<Kind, sizeof...(Errors)> table() {
    return {Kind{&typeid(Errors), [](const std::string& text) { throw Errors(text); }}...};
  }

  // Checkpoints hold positions in this list, so new kinds go at its end.
  static std::span<const Kind> kinds() {
    static const auto all = table<Error, InvalidArgumentError, NotFoundError, AlreadyExistsError,
                                  FailedPreconditionError, ResourceExhaustedError, UnimplementedError, OutOfRangeError,
                                  DataLossError, PermissionDeniedError, CancelledError>();
    return all;
  }

  std::exception_ptr original_;
};

/// An element, or nothing at the end of the input.
using Next = std::optional<Components>;

/// What one request for an element came to: that element, the end, or an exception.
struct Outcome {
  template <class Request> static Outcome of(const Request& request) {
    try {
      return {request(), std::nullopt};
    } catch (const Interrupted&) {
      Interruptible::check();  // If this thread goes on, a user's function was interrupted in some other session.
      return {std::nullopt, Failure::current()};
    } catch (...) {
      return {std::nullopt, Failure::current()};
    }
  }

  bool is_end() const { return !element && !failure; }

  Next take() && {
    if (failure) failure->raise();
    return std::move(element);
  }

  Next element{};
  std::optional<Failure> failure{};
};

}  // namespace weft::detail
