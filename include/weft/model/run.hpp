#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/io/any_array.hpp"
#include "weft/io/encoding/bytes.hpp"
#include "weft/model/model.hpp"
#include "weft/session/session.hpp"

namespace weft {

namespace detail {

template <> struct FetchTraits<Named<AnyTensor>> {
  using Result = io::AnyArray;
  using DTypes = std::tuple<io::AnyArray>;

  static Result list(const Named<AnyTensor>& output, Request& request, Location where) {
    request.fetches.push_back(edge_of(output.tensor, where));
    return {output.tensor.dtype(), {0}};
  }
};

template <> struct BufferTraits<io::AnyArray> {
  using DTypes = std::tuple<io::AnyArray>;

  static void list(io::AnyArray& array, List<Destination>& destinations) {
    const auto prepare = [](void* object, const Shape& shape) -> void* {
      auto& result = *static_cast<io::AnyArray*>(object);
      result = {result.dtype(), shape};
      if (result.dtype() == DType::string) return result.values<std::string>().data();
      return result.bytes().data();
    };
    destinations.push_back({&array, prepare, {}, array.dtype() == DType::string});
  }
};

/// A feed of an array in the tensor's dtype. Unlike other feeds, it does not even round. An array that has that
/// dtype already is read in place.
inline Feed exact_feed(const AnyTensor& tensor, const io::AnyArray& array, Location where) {
  if (tensor.dtype() == DType::string) return {tensor, array.as<std::string>(), where};
  if (tensor.dtype() == array.dtype()) {
    const auto copy = [](const void* source, DType /*to*/, void* out) {
      const std::span bytes = static_cast<const io::AnyArray*>(source)->bytes();
      copy_bytes(out, bytes.data(), bytes.size());
      return std::string();
    };
    return {tensor, FedValue{array.shape(), false, array.dtype(), array.bytes().data(), &array, copy}, where};
  }
  return visit_dtype(tensor.dtype(), [&]<class To>(To /*zero*/) -> Feed {
    xt::xarray<To> converted = array.as<To>();
    visit_dtype(array.dtype(), [&]<class From>(From /*zero*/) {
      const To* next = converted.data();
      for (const From value : array.values<From>()) {
        const To result = *next++;
        if (fits<To>(value) && fits<From>(result) && (convert<From>(result) == value || std::isnan(+value))) continue;
        fail("its ", to_string(array.dtype()), " value ", +value, " would change as ", to_string(tensor.dtype()));
      }
    });
    return {tensor.as<To>(), std::move(converted), where};
  });
}

}  // namespace detail

/// Computes all outputs of a model, for a program that learns its names and dtypes only at run time. An array is
/// converted to its tensor's dtype if that changes no value.
inline io::NamedArrays run_model(Session& session, const Model& model, const io::NamedArrays& inputs,
                                 Location where = {}) {
  Feeds feeds;
  for (const auto& [name, array] : inputs) {
    const AnyTensor* inner = detail::find_named(model.tensors(), name);
    const bool is_inner = inner != nullptr && detail::find_named(model.inputs(), name) == nullptr;
    const AnyTensor tensor = is_inner ? *inner : detail::named(model.inputs(), "input", name, where);
    const auto feed = [&, &array = array] { return detail::exact_feed(tensor, array, where); };
    feeds.push_back(detail::with_place(detail::concat("input '", name, "'"), feed));
  }
  std::vector<io::AnyArray> results = session.run(model.outputs(), feeds, where);
  io::NamedArrays outputs;
  for (std::size_t i = 0; i < results.size(); ++i) outputs[model.outputs()[i].name] = std::move(results[i]);
  return outputs;
}

}  // namespace weft
