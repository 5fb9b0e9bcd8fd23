#pragma once

#include <exception>
#include <initializer_list>
#include <string>
#include <utility>

#include "weft/core/text.hpp"

namespace weft {

/// The base of every exception that weft throws.
class Error : public std::exception {
 public:
  /// An error with this message.
  explicit Error(std::string message) : message_(std::move(message)) {}

  /// The message: what was being done, what is wrong, and the line that asked for it.
  const char* what() const noexcept override { return message_.c_str(); }

  /// Wraps the message in context, so that the error can be rethrown with its type intact.
  void add_context(const std::string& before, const std::string& after) { message_ = before + message_ + after; }

 private:
  std::string message_;
};

/// A shape, dtype, name or value that the operation cannot take.
class InvalidArgumentError : public Error {
 public:
  using Error::Error;
};

/// A name that nothing has.
class NotFoundError : public Error {
 public:
  using Error::Error;
};

/// A name that is taken.
class AlreadyExistsError : public Error {
 public:
  using Error::Error;
};

/// A request that the present state rules out, such as reading an uninitialized variable.
class FailedPreconditionError : public Error {
 public:
  using Error::Error;
};

/// Something too large for the memory or disk at hand, or for a stated limit.
class ResourceExhaustedError : public Error {
 public:
  using Error::Error;
};

/// Something that weft cannot do, such as the gradient of an op that defines none.
class UnimplementedError : public Error {
 public:
  using Error::Error;
};

/// The end of a dataset, or of a closed queue.
class OutOfRangeError : public Error {
 public:
  using Error::Error;
};

/// A file or record that is damaged or cut short.
class DataLossError : public Error {
 public:
  using Error::Error;
};

/// A file that may not be read or written.
class PermissionDeniedError : public Error {
 public:
  using Error::Error;
};

/// Work that was stopped from outside, such as an enqueue on a closed queue.
class CancelledError : public Error {
 public:
  using Error::Error;
};

/// A GPU's driver or compiler has failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

namespace detail {

template <class Kind>
[[noreturn]] WEFT_COLD WEFT_NEVER_INLINE void throw_joined(std::initializer_list<TextPart> parts) {
  throw Kind(TextPart::join(parts));
}

/// Throws a `Kind` whose message joins `parts`.
template <class Kind = InvalidArgumentError, class... Parts>
[[noreturn]] WEFT_COLD WEFT_NEVER_INLINE void fail(const Parts&... parts) {
  throw_joined<Kind>({TextPart(parts)...});
}

}  // namespace detail
}  // namespace weft
