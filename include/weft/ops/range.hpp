#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/ops/arguments.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/sources.hpp"

// Evenly spaced numbers.
namespace weft {
namespace detail {

template <class T> T range_element(T start, T delta, Dim index) {
  using Wide = std::conditional_t<Floating<T>, double, std::uint64_t>;
  return static_cast<T>(static_cast<Wide>(start) + static_cast<Wide>(index) * static_cast<Wide>(delta));
}

/// How many of the first `length` elements rounding does not take to the limit.
template <Floating T> Dim elements_before(T start, T limit, T delta, Dim length) {
  Dim known = 0;
  while (known < length) {
    const Dim middle = known + (length - known) / 2;
    const T element = range_element(start, delta, middle);
    (delta > 0 ? element < limit : element > limit) ? known = middle + 1 : length = middle;
  }
  return length;
}

template <class T> Dim range_length(T start, T limit, T delta) {
  if (delta == 0 || !(delta > 0 ? start <= limit : start >= limit)) {
    fail("steps of ", delta, " do not lead from ", start, " to ", limit);
  }
  constexpr Dim longest = std::numeric_limits<Dim>::max() / 16;
  if constexpr (Floating<T>) {
    const T steps = std::ceil((limit - start) / delta);
    if (std::isfinite(delta) && steps < static_cast<T>(longest))
      return elements_before(start, limit, delta, static_cast<Dim>(steps));
  } else {
    // The distance between two integers may fit only an unsigned one.
    const auto gap = [](T a, T b) {
      return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
    };
    const std::uint64_t steps = start == limit ? 0 : (gap(start, limit) - 1) / gap(delta, 0) + 1;
    if (steps < longest) return static_cast<Dim>(steps);
  }
  fail("cannot count from ", start, " to ", limit, " in steps of ", delta);
}

/// Counts from its first input to its second in steps of its third. With a `length` of `None`, each run works that out.
struct Progression {
  Dim length;
  WEFT_ATTRIBUTES(length)
};

/// The length of a range of integers from its start, limit and delta, if the graph knows them, and else `None`.
Dim known_range_length(const Edges& inputs);

/// The dtype of the first tensor, or else the one that holds all the numbers.
template <class... Xs>
using CountingElement =
    std::conditional_t<(TensorLike<Xs> || ...), CommonElement<Xs...>, std::common_type_t<ElementOf<Xs>...>>;

}  // namespace detail

/// The numbers from `start` up to but not including `limit`, in steps of `delta`.
template <detail::ScalarOperand Start, detail::ScalarOperand Limit, detail::ScalarOperand Delta>
auto range(const Start& start, const Limit& limit, const Delta& delta, Name name = {}) {
  using T = detail::CountingElement<Start, Limit, Delta>;
  static_assert(Numeric<T>, "weft: range counts in numbers, not in bools");
  detail::GraphStore& graph = detail::graph_among(name.location(), start, limit, delta);
  Dim length = None;
  if constexpr (detail::Number<Start> && detail::Number<Limit> && detail::Number<Delta>) {
    length = detail::concerning("range", name.location(), [&] {
      return detail::range_length(detail::fitted<T>(start), detail::fitted<T>(limit), detail::fitted<T>(delta));
    });
  }
  const detail::OpScope scope(graph, name.value_or("range"));
  const detail::Edges inputs{detail::to_edge<T>(graph, start, "start"), detail::to_edge<T>(graph, limit, "limit"),
                             detail::to_edge<T>(graph, delta, "delta")};
  if constexpr (Index<T> && (TensorLike<Start> || TensorLike<Limit> || TensorLike<Delta>))
    length = detail::known_range_length(inputs);
  // A length that is worked out now would not follow a feed.
  for (const detail::Edge input : inputs) input->feedable = input->feedable && length == None;
  return detail::add_op<Tensor<T, None>>(detail::op_for<T>(detail::Progression{length}), inputs, scope.result());
}

/// The numbers from `start` up to but not including `limit`.
template <detail::ScalarOperand Start, detail::ScalarOperand Limit>
auto range(const Start& start, const Limit& limit, Name name = {}) {
  return weft::range(start, limit, 1, name);
}

/// The numbers from 0 up to but not including `limit`.
template <detail::ScalarOperand Limit> auto range(const Limit& limit, Name name = {}) {
  return weft::range(0, limit, 1, name);
}

/// `num` evenly spaced numbers from `start` to exactly `stop`; plain integers give floats.
template <detail::ScalarOperand Start, detail::ScalarOperand Stop>
auto linspace(const Start& start, const Stop& stop, Dim num, Name name = {}) {
  using Given = detail::CountingElement<Start, Stop>;
  using T = std::conditional_t<Floating<Given>, Given, float>;
  if (num < 0) detail::fail("linspace cannot give ", num, " numbers (at ", name.location(), ")");
  detail::GraphStore& graph = detail::graph_among(name.location(), start, stop);
  const auto in_its_graph = Graph(graph).as_default();
  const detail::OpScope scope(graph, name.value_or("linspace"));
  const Scalar<T> first = detail::to_tensor<T>(graph, start, "start");
  const Scalar<T> last = detail::to_tensor<T>(graph, stop, "stop");
  const Tensor<std::int64_t> index = weft::range(num);
  const Dim steps = std::max<Dim>(num - 1, 1);
  const Scalar<T> step = (last - first) / steps;
  const Tensor<bool> is_last = weft::equal(index, steps);
  return Tensor<T, None>(weft::where(is_last, last, first + cast<T>(index) * step, scope.result()));
}

/// TensorFlow 1's other name for `linspace`.
template <detail::ScalarOperand Start, detail::ScalarOperand Stop>
auto lin_space(const Start& start, const Stop& stop, Dim num, Name name = {}) {
  return weft::linspace(start, stop, num, name.value_or("LinSpace"));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/range.ipp"
#endif
