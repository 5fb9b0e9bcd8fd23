#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/compiler/request.hpp"
#include "weft/core/array.hpp"
#include "weft/graph/operation.hpp"
#include "weft/session/destination.hpp"

namespace weft {

/// What fetching an operation gives inside a tuple or vector.
struct Done {};

namespace detail {

template <class... Tuples> using Concatenated = decltype(std::tuple_cat(std::declval<Tuples>()...));

/// How a fetch is listed, and what it gives. `DTypes` has an entry for each buffer that it fills.
template <class F> struct FetchTraits {};

template <TensorLike X> struct FetchTraits<X> {
  using Result = xt::xarray<typename X::value_type>;
  using DTypes = std::tuple<typename X::value_type>;
  static Result list(const X& tensor, Request& request, Location where) {
    request.fetches.push_back(edge_of(tensor, where));
    return {};
  }
};

template <> struct FetchTraits<Operation> {
  using Result = Done;
  using DTypes = std::tuple<>;
  static Result list(const Operation& operation, Request& request, Location /*where*/) {
    request.targets.push_back(&node_of(operation));
    return {};
  }
};

template <class F>
concept IsFetch = requires { typename FetchTraits<std::remove_cvref_t<F>>::Result; };

template <IsFetch... Fs> struct FetchTraits<std::tuple<Fs...>> {
  using Result = std::tuple<typename FetchTraits<std::remove_cvref_t<Fs>>::Result...>;
  using DTypes = Concatenated<typename FetchTraits<std::remove_cvref_t<Fs>>::DTypes...>;
  static Result list(const std::tuple<Fs...>& fetches, Request& request, [[maybe_unused]] Location where) {
    return std::apply(
        [&]<class... F>(const F&... fetch) { return Result{FetchTraits<F>::list(fetch, request, where)...}; }, fetches);
  }
};

template <class Inner>
using ListDTypes = std::conditional_t<std::tuple_size_v<Inner> == 0, Inner, std::tuple<std::vector<Inner>>>;

template <IsFetch F> struct FetchTraits<std::vector<F>> {
  using Result = std::vector<typename FetchTraits<F>::Result>;
  using DTypes = ListDTypes<typename FetchTraits<F>::DTypes>;
  static Result list(const std::vector<F>& fetches, Request& request, Location where) {
    Result results;
    for (const F& fetch : fetches) results.push_back(FetchTraits<F>::list(fetch, request, where));
    return results;
  }
};

template <class Buffer> inline constexpr bool owns_resizable_memory = false;
template <class Data, xt::layout_type Layout, class Sizes, class Tag>
inline constexpr bool owns_resizable_memory<xt::xarray_container<Data, Layout, Sizes, Tag>> = true;
template <class Data, std::size_t Rank, xt::layout_type Layout, class Tag>
inline constexpr bool owns_resizable_memory<xt::xtensor_container<Data, Rank, Layout, Tag>> = true;

template <class Buffer> void resize_if_it_can(Buffer& buffer, const Shape& shape) {
  if constexpr (FlatRange<Buffer>) {
    if constexpr (requires { buffer.resize(0); }) buffer.resize(count_of(shape));
  } else if constexpr (owns_resizable_memory<Buffer>) {
    if (shape_of(buffer) == shape) return;
    auto sizes = buffer.shape();
    if constexpr (requires { sizes.resize(0); }) sizes.resize(static_cast<std::size_t>(shape.rank()));
    if (std::ssize(sizes) != shape.rank()) return;
    std::copy(shape.begin(), shape.end(), sizes.begin());
    // xtensor's resize frees the old memory first, and keeps pointing there if it then gets no new.
    if (buffer.size() != count_of(shape)) buffer = Buffer::from_shape(sizes);
    buffer.resize(sizes);
  }
}

/// Fits a user's buffer to a result: an `xarray`, `xtensor` or `std::vector` is resized, and anything else must fit
/// already.
template <HostValue Buffer> void* prepare_buffer(void* object, const Shape& shape) {
  Buffer& buffer = *static_cast<Buffer*>(object);
  resize_if_it_can(buffer, shape);
  const Shape has = shape_of(buffer);
  if (XExpression<Buffer> ? has != shape : count_of(has) != count_of(shape)) {
    fail("a result of shape ", shape, " does not fit a buffer of shape ", has);
  }
  const void* data = row_major_data(buffer);
  if (data == nullptr && count_of(shape) != 0) fail("a buffer for a result must be contiguous and row-major");
  return const_cast<void*>(data);
}

/// How a buffer, or a tuple or vector of them, becomes destinations.
template <class B> struct BufferTraits {};

template <HostValue B> struct BufferTraits<B> {
  using DTypes = std::tuple<HostElement<B>>;
  static void list(B& buffer, List<Destination>& destinations) {
    if constexpr (!Single<B>) {
      static_assert(!std::is_const_v<std::remove_pointer_t<decltype(buffer.data())>>,
                    "weft: a result needs a writable buffer");
    }
    const HostElement<B>* data = row_major_data(buffer);
    const std::size_t count = data == nullptr ? 0 : count_of(shape_of(buffer));
    destinations.push_back(
        {std::addressof(buffer), &prepare_buffer<B>, std::as_bytes(std::span(data, count)), String<HostElement<B>>});
  }
};

template <> struct BufferTraits<Done> {
  using DTypes = std::tuple<>;
  static void list(Done& /*nothing*/, List<Destination>& /*destinations*/) {}
};

template <class... Bs> struct BufferTraits<std::tuple<Bs...>> {
  using DTypes = Concatenated<typename BufferTraits<std::remove_reference_t<Bs>>::DTypes...>;
  static void list(std::tuple<Bs...>& buffers, List<Destination>& destinations) {
    std::apply([&]<class... B>(B&... buffer) { (BufferTraits<B>::list(buffer, destinations), ...); }, buffers);
  }
};

template <class B>
  requires(!Single<B>)
struct BufferTraits<std::vector<B>> {
  using DTypes = ListDTypes<typename BufferTraits<B>::DTypes>;
  static void list(std::vector<B>& buffers, List<Destination>& destinations) {
    for (B& buffer : buffers) BufferTraits<B>::list(buffer, destinations);
  }
};

template <class Buffers> ResultBuffers result_buffers(Buffers& buffers) {
  return {std::addressof(buffers), [](void* object, List<Destination>& destinations) {
            BufferTraits<Buffers>::list(*static_cast<Buffers*>(object), destinations);
          }};
}

/// A run's results, or nothing if the fetch was one operation.
template <class Result> auto as_returned(Result& results) {
  if constexpr (!std::is_same_v<Result, Done>) return std::move(results);
}

}  // namespace detail

/// What a session can run: a tensor, an operation, or a tuple or vector of such.
template <class F>
concept Fetchable = detail::IsFetch<F>;

/// What running a fetch gives: an `xt::xarray` for each tensor, in the same tuples and vectors.
template <Fetchable F> using Fetched = typename detail::FetchTraits<std::remove_cvref_t<F>>::Result;

}  // namespace weft
