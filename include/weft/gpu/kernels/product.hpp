#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>

#include "weft/gpu/kernels/reduction.hpp"
#include "weft/gpu/kernels/tiles.hpp"

// Matrix products. Convolutions and attention are products too, whose operands lie elsewhere.
namespace weft::detail::gpu {

/// Stores each element of a product as a sum of `terms`. The code of a `term` knows the `batch`, `row` and `column`.
inline void reduce_to_result(Commands& commands, const Source& source, const Product& product, std::size_t terms,
                             bool is_along_rows, const std::string& term) {
  constexpr const char* place = "const Index column = out % n, row = out / n % m, batch = out / n / m;\n";
  const Product::Operand& result = product.result;
  add_reduction(commands, source,
                {product.batch * product.m * product.n,
                 terms,
                 is_along_rows,
                 {{commands.wide()}},
                 place + term,
                 concat(place, "const T value = (T)total0;\nIndex offset = -1;\n{ ", result.locate,
                        " }\nif (offset >= 0) ", result.array, "[offset] = ", result.expression, ";")});
}

/// A product with a vector would leave nearly all of a tile empty, so each of its elements is a reduction.
inline void add_thin_product(Commands& commands, const Source& source, const Product& product) {
  const auto read = [](const char* name, const Product::Operand& operand) {
    return concat("T ", name, " = 0;\n{ Index offset = -1;\n{ ", operand.locate,
                  " }\nif (offset >= 0) { const T value = ", operand.array, "[offset]; ", name, " = ",
                  operand.expression, "; } }\n");
  };
  reduce_to_result(commands, source, product, product.k,
                   product.m <= product.n ? product.right.runs_deep : product.left.runs_deep,
                   concat("const Index depth = at;\n", read("left", product.left), read("right", product.right),
                          "const wide term0 = left * right;"));
}

/// If there are too few tiles to fill the device, several groups share the depth, and a reduction adds their parts.
inline void add_product(Commands& commands, Source source, const Product& product) {
  source.size("batches", product.batch).size("m", product.m).size("n", product.n).size("k", product.k);
  if (std::min(product.m, product.n) <= 2) return add_thin_product(commands, source, product);

  const Tiling tiling = Tiling::best_for(product, source.dtype, commands.device);
  const std::size_t results = product.batch * product.m * product.n;
  const Commands::Temporaries temporaries(commands);
  source.writes("partial", commands.scratch(source.dtype, tiling.parts > 1 ? tiling.parts * results : 1));
  commands.launch(Source(source).size("parts", tiling.parts).size("span", tiling.span), tiling.groups,
                  body_of(product, tiling.tile));
  if (tiling.parts > 1)
    reduce_to_result(commands, source, product, tiling.parts, false, "const wide term0 = partial[at * outputs + out];");
}

/// Matrices whose rows, or whose columns if they are transposed, are contiguous and `leading` elements apart.
struct Matrices {
  Matrices transposed() const { return {data, leading, !is_transposed, batch_stride}; }
  /// From a row and a column of the memory on.
  Matrices from(std::size_t row, std::size_t column = 0) const {
    return {data.from(row * leading + column), leading, is_transposed, batch_stride};
  }

  /// Whether matrices of these sizes consist of aligned fours.
  bool has_quads(std::size_t rows, std::size_t columns) const {
    return are_fours({data.offset / size_of(data.dtype), leading, batch_stride, is_transposed ? rows : columns});
  }

  Array data;
  std::size_t leading;
  bool is_transposed = false;
  std::size_t batch_stride = 0;
};

struct ProductSizes {
  std::size_t m, n, k, batch = 1;
  bool accumulates = false;
};

/// `c = a * b`, or `c += a * b`.
inline void multiply(Commands& commands, const Matrices& a, const Matrices& b, const Matrices& c,
                     const ProductSizes& sizes) {
  const auto [m, n, k, batch, accumulates] = sizes;
  // A library's sizes are ints, and it may sum a long product in one float.
  const bool fits =
      std::max({m, n, a.leading, b.leading, c.leading, batch}) <= std::numeric_limits<int>::max() && k <= 65536;
  if (commands.device.has_blas && fits) {
    const auto operand = [](const Matrices& x) {
      return BlasProduct::Operand{{}, x.leading, x.batch_stride, x.is_transposed};
    };
    const BlasProduct call{c.data.dtype, batch, m, n, k, operand(a), operand(b), operand(c), accumulates};
    return commands.list.push_back({.product = LibraryProduct{call, a.data, b.data, c.data}});
  }
  Source source(c.data.dtype);
  const auto operand = [&](const char* name, const Matrices& x, const char* row, const char* column, bool runs_deep) {
    source.writes(name, x.data).size(concat(name, "_batch"), x.batch_stride).size(concat(name, "_leading"), x.leading);
    return Product::Operand{name,
                            concat("offset = batch * ", name, "_batch + ", x.is_transposed ? column : row, " * ", name,
                                   "_leading + ", x.is_transposed ? row : column, ";"),
                            runs_deep};
  };
  Product product{batch,
                  m,
                  n,
                  k,
                  operand("a", a, "row", "depth", !a.is_transposed),
                  operand("b", b, "depth", "column", b.is_transposed),
                  operand("c", c, "row", "column", false),
                  a.has_quads(m, k) && b.has_quads(k, n) && c.has_quads(m, n)};
  product.result.expression = "accumulates ? c[offset] + value : value";
  add_product(commands, source.size("accumulates", accumulates), product);
}

}  // namespace weft::detail::gpu
