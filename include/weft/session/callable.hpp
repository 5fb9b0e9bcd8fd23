#pragma once

#include <array>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/session/feed.hpp"
#include "weft/session/fetch.hpp"

namespace weft {
namespace detail {

class Executable;

/// Runs `executable` for the line `where` of the user's program.
void run_executable(Executable& executable, std::span<const FedValue> feeds, ResultBuffers buffers, Location where);

void reserve_executable(Executable& executable, const Shapes& largest, Location where);

/// A value for one tensor, or a structure of them, such as an LSTM's state.
template <class A>
concept FedArgument = HostValue<A> || HasParts<A>;

/// A `Shape`, once for each fed tensor.
template <class /*Fed*/> using ShapeOfFeed = Shape;

}  // namespace detail

/// A run whose fetches and fed tensors are fixed, so that a call only passes values. `Result` is what it gives, and
/// `Fed` are the dtypes of its arguments. It keeps its session's variables alive.
template <class Result, Storable... Fed> class Callable {
 public:
  /// Runs with one value for each fed tensor, and returns the results.
  template <detail::FedArgument... Values> auto operator()(const Values&... values) const {
    Result results = empty_results_;
    run_into(results, values...);
    return detail::as_returned(results);
  }

  /// Runs and writes into the caller's memory: a number, array or span for a tensor, or `std::tie` of one for each
  /// fetched tensor. With one thread, a call with shapes that it has seen allocates nothing.
  template <class Buffers, detail::FedArgument... Values>
  void run_into(Buffers&& buffers, const Values&... values) const {
    std::apply([&](const auto&... leaf) { run_with(buffers, leaf...); }, detail::leaves(values...));
  }

  /// Prepares for every call whose values are no larger than these shapes, one for each fed tensor. With one thread,
  /// `run_into` then never allocates. It changes no variable, and throws if some shape in the run depends on values.
  void reserve(const detail::ShapeOfFeed<Fed>&... largest) const {
    detail::reserve_executable(*executable_, {largest...}, location_);
  }

 private:
  friend class Session;

  Callable(std::shared_ptr<detail::Executable> executable, Result empty_results, Location where)
      : executable_(std::move(executable)), empty_results_(std::move(empty_results)), location_(where) {}

  template <class Buffers, class... Values> void run_with(Buffers& buffers, const Values&... values) const {
    constexpr bool fits =
        std::is_same_v<typename detail::BufferTraits<Buffers>::DTypes, typename detail::BufferTraits<Result>::DTypes>;
    static_assert(fits, "weft: run_into needs one buffer of the right dtype for each fetched tensor");
    static_assert(sizeof...(Values) == sizeof...(Fed), "weft: a callable takes one value for each fed tensor");
    if constexpr (fits && sizeof...(Values) == sizeof...(Fed)) {
      const std::array<detail::FedValue, sizeof...(Fed)> feeds{detail::FedValue::of<Fed>(values)...};
      detail::run_executable(*executable_, feeds, detail::result_buffers(buffers), location_);
    }
  }

  std::shared_ptr<detail::Executable> executable_;
  Result empty_results_;
  Location location_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/session/callable.ipp"
#endif
