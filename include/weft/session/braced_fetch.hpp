#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/session/fetch.hpp"

// Fetches in braces, as in `session.run({train, loss})`. Braces have no type to deduce, so each dtype has an overload.
namespace weft::detail {

/// A tensor of `T`, or an operation.
template <class T> struct ListedFetch {
  template <TensorLike X>
    requires std::same_as<ValueOf<X>, T>
  ListedFetch(const X& fetched) : tensor(fetched) {}
  template <std::same_as<Operation> O> ListedFetch(const O& fetched) : operation(fetched) {}

  AnyTensor tensor;
  Operation operation;
};

/// Takes what no overload does, so that the error can say why.
struct MixedFetch {
  template <Fetchable F> MixedFetch(const F& /*fetch*/) {}
};

template <class T, std::size_t Count, class Run>
std::array<xt::xarray<T>, Count> run_listed(const ListedFetch<T> (&fetches)[Count], const Run& run) {
  std::tuple<std::vector<Tensor<T>>, std::vector<Operation>> sorted;
  for (const auto& [tensor, operation] : fetches) {
    operation ? std::get<1>(sorted).push_back(operation) : std::get<0>(sorted).push_back(Tensor<T>(tensor));
  }
  std::vector<xt::xarray<T>> values = std::get<0>(run(sorted));
  std::array<xt::xarray<T>, Count> results;
  auto next = values.begin();
  for (std::size_t i = 0; i < Count; ++i)
    results[i] = fetches[i].operation ? xt::xarray<T>::from_shape({0}) : std::move(*next++);
  return results;
}

}  // namespace weft::detail
