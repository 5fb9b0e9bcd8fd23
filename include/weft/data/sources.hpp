#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/data/dataset.hpp"
#include "weft/data/reader_stage.hpp"

// Datasets of arrays, numbers, functions and other datasets.
namespace weft {
namespace detail {

template <class... Cs> data::Dataset<Cs...> as_dataset(const data::Dataset<Cs...>& dataset) { return dataset; }

template <class D>
concept IsDataset = requires(const D& dataset) { as_dataset(dataset); };

/// The slices of strings are single ones, unless the type says that there are more axes.
template <class X> using SliceOf = ComponentFor<X, static_rank<X>() <= 1>;

template <class X> Argument argument_to_slice(const X& values) {
  Argument argument = argument_of(values);
  if (String<SliceOf<X>> && argument.shape.rank() > 1) {
    fail("from_tensor_slices: strings of shape ", argument.shape, " need a type that has their rank, such as ",
         "xt::xtensor<std::string, ", argument.shape.rank(), ">");
  }
  return argument;
}

template <class Function> using Generated = typename std::invoke_result_t<Function&>::value_type;

template <class Function>
concept Generator = std::copy_constructible<Function> && Yields<Generated<Function>> &&
                    std::same_as<std::invoke_result_t<Function&>, std::optional<Generated<Function>>>;

}  // namespace detail

namespace data {

/// The slices along the first axis of arrays, vectors or tensors, one for each component.
template <detail::TensorOrValue... Xs>
  requires(sizeof...(Xs) > 0)
Dataset<detail::SliceOf<Xs>...> from_tensor_slices(const Xs&... components) {
  return Dataset<detail::SliceOf<Xs>...>(detail::slices_stage({detail::argument_to_slice(components)...}));
}

/// The numbers from `start` up to but not including `stop`.
inline Dataset<std::int64_t> range(const Count& start, const Count& stop, const Count& step = 1) {
  return Dataset<std::int64_t>(detail::range_stage(checked(start, "range's start"), checked(stop, "range's stop"),
                                                   checked(step, "range's step")));
}

/// The numbers from 0 up to but not including `stop`.
inline Dataset<std::int64_t> range(const Count& stop) { return range(0, stop); }

/// What a function gives in a `std::optional`, until it gives none or throws. Each pass calls a new copy of it.
template <detail::Generator Function> auto from_generator(Function generate) {
  using Result = detail::Generated<Function>;
  const auto next = [generate = std::move(generate)]() mutable {
    const std::optional<Result> result = generate();
    return result ? detail::Next(detail::components_of(*result)) : std::nullopt;
  };
  return typename detail::Yield<Result>::Dataset(detail::generator_stage(detail::structure_of_result<Result>(), next));
}

/// Elements with the components of one element of each dataset, until the shortest ends.
template <detail::IsDataset... Datasets>
  requires(sizeof...(Datasets) > 0)
auto zip(const Datasets&... datasets) {
  using Zipped = typename detail::Joined<decltype(detail::as_dataset(datasets))...>::type;
  return Zipped(detail::zip_stage({stage_of(datasets)...}));
}

}  // namespace data
}  // namespace weft
