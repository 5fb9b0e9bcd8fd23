// How the class of an error crosses the C interface, as a number.
#pragma once

#include <cstdint>
#include <exception>

#include "weft/core/error.hpp"

namespace weft::detail {

/// Numbers some error classes from 1. Any other exception has the number 0, and any other number gives a plain Error.
template <class... Kinds> struct NumberedErrors {
  static std::int32_t number_of(const std::exception& error) {
    std::int32_t number = 0;
    const bool is_listed = ((++number, dynamic_cast<const Kinds*>(&error) != nullptr) || ...);
    return is_listed ? number : 0;
  }

  [[noreturn]] static void raise(std::int32_t number, const char* message) {
    std::int32_t next = 0;
    ((++next == number ? throw Kinds(message) : void()), ...);
    throw Error(message);
  }
};

/// In the order that `WeftCall::fail` fixes.
using FailureKinds = NumberedErrors<InvalidArgumentError, NotFoundError, AlreadyExistsError, FailedPreconditionError,
                                    ResourceExhaustedError, UnimplementedError, OutOfRangeError, DataLossError,
                                    PermissionDeniedError, CancelledError>;

}  // namespace weft::detail
