#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>

#include "weft/gpu/kernels/reduction.hpp"

// Matrix products. Convolutions and attention are products too, whose operands lie elsewhere.
namespace weft::detail::gpu {

/// For each `batch`, the product of an `m` by `k` and a `k` by `n` matrix.
struct Product {
  std::size_t batch, m, n, k;
  /// Code that may set `value`, which is 0, to the left operand's element at `row` and `depth`, and to the right one's
  /// at `depth` and `column`.
  std::string left, right;
  /// Code that stores the `value` at `row` and `column`.
  std::string store;
  /// Whether neighbours along the depth are neighbours in memory, which neighbouring threads should then read.
  bool left_runs_deep = true, right_runs_deep = false;
};

/// A group computes a square tile, each thread 4 by 4 of its elements, from slices of the operands in shared memory.
/// Sums are kept in two levels, so that long ones keep their digits.
inline std::string body_of(const Product& product) {
  return concat(R"(
    #define SIDE (GROUP == 256 ? 16 : 8)
    #define TILE (4 * SIDE)
    #define SLICE 16
    #define FOR_FOUR(i) _Pragma("unroll") for (int i = 0; i < 4; ++i)
    SHARED T lefts[SLICE][TILE + 1], rights[SLICE][TILE + 1];
    const Index across = (n + TILE - 1) / TILE, down = (m + TILE - 1) / TILE;
    const Index first_column = GROUP_ID % across * TILE, first_row = GROUP_ID / across % down * TILE;
    const Index part = GROUP_ID / across / down % parts, batch = GROUP_ID / across / down / parts;
    const Index end = (part + 1) * span < k ? (part + 1) * span : k;
    T sums[4][4], totals[4][4];
    FOR_FOUR(i) FOR_FOUR(j) sums[i][j] = totals[i][j] = 0;
    Index start = part * span;
    do {
      for (Index e = LOCAL_ID; e < TILE * SLICE; e += GROUP) {
        {
          const Index d = left_runs_deep ? e % SLICE : e / TILE, at = left_runs_deep ? e / SLICE : e % TILE;
          const Index row = first_row + at, depth = start + d;
          T value = 0;
          if (row < m && depth < end) { )",
                product.left, R"( }
          lefts[d][at] = value;
        }
        {
          const Index d = right_runs_deep ? e % SLICE : e / TILE, at = right_runs_deep ? e / SLICE : e % TILE;
          const Index column = first_column + at, depth = start + d;
          T value = 0;
          if (column < n && depth < end) { )",
                product.right, R"( }
          rights[d][at] = value;
        }
      }
      BARRIER();
      for (int d = 0; d < SLICE; ++d) {
        FOR_FOUR(i) FOR_FOUR(j)
          sums[i][j] += lefts[d][LOCAL_ID / SIDE + i * SIDE] * rights[d][LOCAL_ID % SIDE + j * SIDE];
      }
      start += SLICE;
      if (start % 64 == 0) {
        FOR_FOUR(i) FOR_FOUR(j) totals[i][j] += sums[i][j], sums[i][j] = 0;
      }
      BARRIER();
    } while (start < end);
    FOR_FOUR(i) FOR_FOUR(j) {
      const Index row = first_row + LOCAL_ID / SIDE + i * SIDE, column = first_column + LOCAL_ID % SIDE + j * SIDE;
      const T value = totals[i][j] + sums[i][j];
      if (row >= m || column >= n) continue;
      if (parts > 1) {
        partial[((batch * parts + part) * m + row) * n + column] = value;
      } else { )",
                product.store, R"( }
    })");
}

/// A product with a vector would leave nearly all of a tile empty, so each of its elements is a reduction.
inline void add_thin_product(Commands& commands, const Source& source, const Product& product) {
  constexpr const char* place = "const Index column = out % n, row = out / n % m, batch = out / n / m;\n";
  const bool runs_deep = product.m <= product.n ? product.right_runs_deep : product.left_runs_deep;
  add_reduction(commands, source,
                {product.batch * product.m * product.n,
                 product.k,
                 runs_deep,
                 {{commands.wide()}},
                 concat(place, "const Index depth = at;\nT left, value = 0;\n{ ", product.left,
                        " }\nleft = value, value = 0;\n{ ", product.right, " }\nconst wide term0 = left * value;"),
                 concat(place, "const T value = (T)total0;\n", product.store)});
}

/// If there are too few tiles to fill the device, several groups share the depth, and a second kernel adds their parts.
inline void add_product(Commands& commands, Source source, const Product& product) {
  source.size("m", product.m).size("n", product.n).size("k", product.k);
  source.size("left_runs_deep", product.left_runs_deep).size("right_runs_deep", product.right_runs_deep);
  if (std::min(product.m, product.n) <= 2) return add_thin_product(commands, source, product);

  constexpr std::size_t enough_groups = 256, least_span = 256, slice = 16;
  const std::size_t tile = commands.device.group_size == 256 ? 64 : 32;
  const std::size_t tiles = product.batch * ceil_div(product.m, tile) * ceil_div(product.n, tile);
  const std::size_t results = product.batch * product.m * product.n;
  const std::size_t most_parts = std::max<std::size_t>(std::min(enough_groups / tiles, product.k / least_span), 1);
  const std::size_t span = round_up(ceil_div(product.k, most_parts), slice), parts = ceil_div(product.k, span);
  const Commands::Temporaries temporaries(commands);
  source.writes("partial", commands.scratch(source.dtype, parts > 1 ? parts * results : 1)).size("parts", parts);
  commands.launch(source.size("span", span), tiles * parts, body_of(product));
  if (parts == 1) return;
  commands.for_each(source, results,
                    concat(R"(
    const Index column = i % n, row = i / n % m, batch = i / n / m;
    wide total = 0;
    for (Index part = 0; part < parts; ++part) total += partial[((batch * parts + part) * m + row) * n + column];
    const T value = (T)total;
    )",
                           product.store));
}

/// Matrices whose rows, or whose columns if they are transposed, are contiguous and `leading` elements apart.
struct Matrices {
  Matrices transposed() const { return {data, leading, !is_transposed, batch_stride}; }
  /// From a row and a column of the memory on.
  Matrices from(std::size_t row, std::size_t column = 0) const {
    return {data.from(row * leading + column), leading, is_transposed, batch_stride};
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
  for (const auto& [name, x] : {std::pair{"a", a}, {"b", b}, {"c", c}}) {
    source.writes(name, x.data).size(concat(name, "_batch"), x.batch_stride);
    source.size(concat(name, "_down"), x.is_transposed ? 1 : x.leading)
        .size(concat(name, "_across"), x.is_transposed ? x.leading : 1);
  }
  add_product(
      commands, source.size("accumulates", accumulates),
      {batch, m, n, k, "value = a[batch * a_batch + row * a_down + depth * a_across];",
       "value = b[batch * b_batch + depth * b_down + column * b_across];",
       "GLOBAL T* const to = c + batch * c_batch + row * c_down + column; *to = accumulates ? *to + value : value;",
       !a.is_transposed, b.is_transposed});
}

}  // namespace weft::detail::gpu
