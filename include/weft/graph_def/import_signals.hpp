#pragma once

#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/model/fourier_transform.hpp"

// Fourier transforms along the last axis, and the ops that make and take apart their complex numbers.
namespace weft::detail::imports {

inline Value transform_length(const TfNode& n) {
  n[1].set_shape({1});
  return n.elements(1)[0];
}

inline Value real_transform(const TfNode& n) {
  n.ignore({"Treal"});
  const DType dtype =
      n.imported().def().attr.contains("Tcomplex") ? part_dtype(n.attr<DataType>("Tcomplex")) : n[0].dtype();
  return fourier_transform(expand_dims(cast(n[0], dtype), -1), n[0].axis(-1), transform_length(n), false, true);
}

inline Value inverse_real_transform(const TfNode& n) {
  n.ignore({"Tcomplex"});
  const Value signal = squeeze(fourier_transform(n[0], n[0].axis(-2), transform_length(n), true, true), -1);
  return cast(signal, n.attr("Treal", DType::float32));
}

inline void add_signal_ops(const Rows& plain_rows) {
  using Node = const TfNode&;
  const Rows rows = plain_rows.for_encoded_dtypes();
  rows.add("RFFT", &real_transform);
  rows.add("IRFFT", &inverse_real_transform);
  rows.add({"FFT", "IFFT"}, [](Node n) {
    n.ignore({"Tcomplex"});
    return fourier_transform(n[0], n[0].axis(-2), size_along(n[0], -2), n.type() == "IFFT", false);
  });
  rows.add("Complex", [](Node n) {
    n.ignore({"Tout"});
    const Value like = n[0] + n[1];  // only for its shape
    return untyped::stack({broadcast_like(n[0], like), broadcast_like(n[1], like)}, -1);
  });
  rows.add("Conj", [](Node n) { return n[0] * vector_of(n[0].dtype(), {1, -1}); });
  rows.add({"Real", "Imag", "Angle", "ComplexAbs"}, [](Node n) {
    n.ignore({"Tout"});
    if (n.type() == "ComplexAbs") return reduce_norm(n[0], -1);
    const std::vector<Value> parts = unstack(n[0], -1, 2);
    return n.type() == "Angle" ? atan2(parts[1], parts[0]) : parts[n.type() == "Real" ? 0 : 1];
  });
}

}  // namespace weft::detail::imports
