#pragma once

#include <string>
#include <vector>

#include "weft/data/values.hpp"
#include "weft/ops/random.hpp"

namespace weft::data {

/// The keyword arguments of `map`.
struct MapOptions {
  /// How many threads call the function at once. With 1, the thread that asks for an element does.
  int num_parallel_calls = 1;
};

/// The keyword arguments of `shuffle`.
struct ShuffleOptions {
  Seed seed{};
  /// Whether each epoch of a `repeat`, and each range-for, has an order of its own.
  bool reshuffle_each_iteration = true;
};

/// The keyword arguments of `batch`.
struct BatchOptions {
  /// Whether a last batch that is too small is dropped.
  bool drop_remainder = false;
};

/// A number or a string to pad with.
class PaddingValue {
 public:
  /// Pads with a number or a string.
  template <detail::Single T> PaddingValue(const T& value) : value_(detail::array_of(value)) {}
  /// Pads with a string.
  PaddingValue(const char* text) : value_(std::string(text)) {}

 private:
  /// The value as a scalar of a dtype; throws if that is an integer type and cannot hold it.
  friend io::AnyArray scalar_of(const PaddingValue& padding, DType dtype) {
    if (dtype == padding.value_.dtype()) return padding.value_;
    if (dtype == DType::string || padding.value_.dtype() == DType::string)
      detail::fail("padded_batch: cannot pad ", to_string(dtype), " with ", to_string(padding.value_.dtype()));
    return detail::visit_dtype(dtype, [&]<class T>(T /*zero*/) {
      return detail::visit_dtype(padding.value_.dtype(), [&]<class From>(From /*zero*/) {
        return io::AnyArray(detail::fitted<T>(padding.value_.values<From>()[0], ", which padded_batch pads"));
      });
    });
  }

  io::AnyArray value_;
};

/// The keyword arguments of `padded_batch`.
struct PaddedBatchOptions {
  /// One for each component. An unknown size, as all are without this, becomes the largest in the batch.
  std::vector<Shape> padded_shapes{};
  /// One for each component. Without this, they are 0 and the empty string.
  std::vector<PaddingValue> padding_values{};
  bool drop_remainder = false;
};

/// The keyword arguments of `ignore_errors`.
struct IgnoreErrorsOptions {
  /// Whether each error becomes a warning.
  bool log_warning = false;
};

}  // namespace weft::data
