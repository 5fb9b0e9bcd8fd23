#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/graph_def/op_table.hpp"
#include "weft/ops/integer_arguments.hpp"

// From the dtype that a file names to the template that has its kernel.
namespace weft::detail::imports {

using Outputs = OpTable::Outputs;

[[noreturn]] inline void refuse_dtype(DType dtype) {
  fail<UnimplementedError>("the op table has no kernel for it in ", to_string(dtype),
                           is_floating(dtype) ? "; standard_ops<float, double>() has both floating dtypes" : "");
}

inline void require_dtype(const ImportedNode& n, std::size_t i, DType dtype) {
  if (n.input(i).dtype() != dtype) fail("input ", i, " is ", to_string(n.input(i).dtype()), ", not ", to_string(dtype));
}

/// Adds rows to an op table, for ops that take these dtypes.
template <class... Ts> struct OpsOver {
  template <class... More> using With = OpsOver<Ts..., More...>;

  /// Calls `build` with an empty tensor of the one of `Ts` that `dtype` stands for.
  template <class Build> static Outputs choose(DType dtype, const Build& build) {
    if (((dtype != dtype_of<Ts>) && ...)) refuse_dtype(dtype);
    return visit_dtype(dtype, DTypes<Ts...>{},
                       [&]<class T>(const T& /*zero*/) -> Outputs { return build(Tensor<T>()); });
  }

  /// Adds an op that `build` makes from the node and its input of this position, as a tensor of its own dtype.
  template <class Build> static void add(OpTable& table, const char* type, Build build, std::size_t position = 0) {
    table.add(type, [build, position](const ImportedNode& n) {
      return choose(n.input(position).dtype(),
                    [&]<class T>(const Tensor<T>&) { return build(n, n.input<T>(position)); });
    });
  }
};

using Indices = OpsOver<std::int32_t, std::int64_t>;
template <class Floats> using Signed = typename Floats::template With<std::int32_t, std::int64_t>;
template <class Floats> using Numbers = typename Signed<Floats>::template With<std::uint8_t>;
template <class Floats> using Elements = typename Numbers<Floats>::template With<bool>;
template <class Floats> using Storables = typename Elements<Floats>::template With<std::string>;

inline Edge edge(const ImportedNode& n, std::size_t i) { return edge_of(n.input(i)); }

/// An input that must be int32 or int64.
inline Edge index_edge(const ImportedNode& n, std::size_t i) {
  if (n.input(i).dtype() != DType::int32) require_dtype(n, i, DType::int64);
  return edge(n, i);
}

/// Whether all of an integer input follows from constants and static shapes.
inline bool is_known(const ImportedNode& n, std::size_t i) {
  if (!KnownIntegers::is_small(index_edge(n, i))) return false;
  const std::vector<std::optional<Dim>> values = n.partial_integers(i);
  return std::find(values.begin(), values.end(), std::nullopt) == values.end();
}

/// An input that lists integers, which may depend on a run.
inline IntegerArguments integer_list(const ImportedNode& n, std::size_t i) {
  return is_known(n, i) && n.input(i).shape().rank() == 1 ? IntegerArguments(n.integers(i))
                                                          : IntegerArguments(edge(n, i));
}

/// An input that is one integer, which may depend on a run.
inline IntegerArgument integer_argument(const ImportedNode& n, std::size_t i) {
  return is_known(n, i) ? IntegerArgument(n.integer(i)) : IntegerArgument(edge(n, i));
}

/// The name for an options struct.
inline std::string name(const ImportedNode& n) { return std::string(n.name().text()); }

/// An input that must be a scalar of `dtype`.
inline Edge scalar(const ImportedNode& n, std::size_t i, DType dtype) {
  require_dtype(n, i, dtype);
  n.input(i).set_shape({}, n.name().location());
  return edge(n, i);
}

}  // namespace weft::detail::imports
