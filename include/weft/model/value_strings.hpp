#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "weft/model/value.hpp"

// Strings in the ops whose kernels take only numbers.
namespace weft::detail::untyped {

/// `move(sources)`, for a function that only copies elements or leaves zeros. For strings it moves their positions,
/// among which 0 stands for the empty string.
inline Value rearranged(const std::vector<Value>& sources,
                        const std::function<Value(const std::vector<Value>&)>& move) {
  if (sources[0].dtype() != DType::string) return move(sources);
  std::vector<Value> strings{add_constant<std::string>(sources[0].graph(), std::vector<std::string>(1), {})}, positions;
  Value first = scalar(DType::int64, 1);
  for (const Value& source : sources) {
    const Value count = element_count(source);
    strings.push_back(flatten(source));
    positions.push_back(reshape_like(first + range(count), source));
    first = first + count;
  }
  return gather(concat(strings, 0), move(positions));
}

/// Two tensors of numbers that are equal where `a` and `b` are.
inline std::pair<Value, Value> comparable(const Value& a, const Value& b) {
  if (a.dtype() != DType::string) return {a, b};
  const Value numbers = distinct(concat({flatten(a), flatten(b)}, 0)).numbers, count = element_count(a);
  return {reshape_like(slice_along(numbers, 0, 0, count), a),
          reshape_like(slice_along(numbers, 0, count, past_last), b)};
}

}  // namespace weft::detail::untyped
