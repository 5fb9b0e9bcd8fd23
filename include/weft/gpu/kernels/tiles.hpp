#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <string>

#include "weft/gpu/kernels/commands.hpp"

// The tiled kernel of all products, and the choice of its tile.
namespace weft::detail::gpu {

/// For each `batch`, the product of an `m` by `k` and a `k` by `n` matrix.
struct Product {
  struct Operand {
    /// The name of one of the kernel's arrays.
    std::string array;
    /// Code that sets an element's `offset` in the array, or leaves it at -1 for a zero. It knows the `batch`, and the
    /// two of `row`, `depth` and `column` that the operand has.
    std::string locate;
    /// Whether neighbours along the depth are neighbours in memory, or else those along the operand's other axis.
    bool runs_deep = false;
    /// What is multiplied for the `value` that is read, or what is stored for the `value` of the sum.
    std::string expression = "value";
  };

  std::size_t batch, m, n, k;
  Operand left, right, result;
  /// Whether the neighbours in all three come in aligned fours, which a thread can then move at once.
  bool has_quads = false;
};

inline bool are_fours(std::initializer_list<std::size_t> sizes) {
  return std::ranges::all_of(sizes, [](std::size_t size) { return size % 4 == 0; });
}

/// How the groups of a launch share a product. Each has one tile of the result, and one `span` of the depth.
struct Tiling {
  /// A group's threads stand in rows of `across`, and each keeps `height` by `width` sums in registers.
  struct Tile {
    std::size_t across, height, width;
    /// The time for an element, relative to the best tile's, estimated from the loads for each multiplication.
    double cost;
  };

  static constexpr std::array<Tile, 7> tiles{{{16, 4, 4, 1.5},
                                              {8, 4, 4, 1.6},
                                              {4, 4, 4, 2.0},
                                              {16, 8, 4, 1.2},
                                              {8, 8, 4, 1.35},
                                              {16, 8, 8, 1.0},
                                              {8, 8, 8, 1.1}}};
  /// So much of the depth is in shared memory at a time.
  static constexpr std::size_t slice = 16;

  /// The tiling with the least estimated time.
  static Tiling best_for(const Product& product, DType dtype, const DeviceInfo& device) {
    // A thread adds its span in the element type, so a longer sum would lose digits.
    constexpr std::size_t longest_span = 4096, shortest_span = 64;
    const bool has_spare_registers = product.has_quads && dtype == DType::float32;
    Tiling best;
    for (const Tile& tile : tiles) {
      if (tile.height > 4 && !has_spare_registers) continue;
      const std::size_t count = Tiling(product, tile, 1, device).groups;
      for (const std::size_t waves : {0U, 1U, 2U, 3U, 4U}) {
        const std::size_t filling = std::min(waves * device.processors / count, product.k / shortest_span);
        const Tiling tiling(product, tile, std::max(filling, ceil_div(product.k, longest_span)), device);
        if (tiling.cycles < best.cycles) best = tiling;
      }
    }
    return best;
  }

  Tiling() = default;
  Tiling(const Product& product, const Tile& its_tile, std::size_t most_parts, const DeviceInfo& device)
      : tile(its_tile), span(round_up(ceil_div(product.k, most_parts), slice)), parts(ceil_div(product.k, span)) {
    const std::size_t rows = device.group_size / tile.across * tile.height, columns = tile.across * tile.width;
    groups = product.batch * ceil_div(product.m, rows) * ceil_div(product.n, columns) * parts;
    // A group that has a processor to itself leaves it idle at each barrier. Parts cost a launch, and their traffic.
    constexpr double lone_group = 1.4, products_per_cycle = 96, launch = 5000, parts_per_cycle = 200;
    const double waves = std::max(static_cast<double>(ceil_div(groups, device.processors)), lone_group);
    cycles = waves * static_cast<double>(rows * columns * (span + 2 * slice)) * tile.cost / products_per_cycle;
    if (parts > 1)
      cycles += launch + static_cast<double>(product.batch * product.m * product.n * parts) / parts_per_cycle;
  }

  Tile tile{};
  std::size_t span = 0, parts = 0, groups = 0;
  double cycles = std::numeric_limits<double>::infinity();
};

/// The code that takes one operand's slice from global memory through registers to shared memory.
struct SliceCode {
  /// The operand's other axis is `line`, on which the product has `size` elements and a tile has `extent`.
  SliceCode(const Product::Operand& operand, const char* name, const char* line, const char* size, const char* extent) {
    const std::string minor = concat("(", operand.runs_deep ? "SLICE" : extent, " / RUN)"),
                      major = operand.runs_deep ? extent : "SLICE",
                      runs = concat("((", major, " * ", minor, " + GROUP - 1) / GROUP)");
    const std::string for_runs =
        concat("UNROLLED(r, ", runs, ") {\nconst int minor = thread % ", minor, " * RUN, major = thread / ", minor,
               " + r * (GROUP / ", minor, ");\nif (", major, " * ", minor, " < GROUP && major >= ", major,
               ") continue;\nconst int ", operand.runs_deep ? "d = minor, at = major;\n" : "d = major, at = minor;\n");
    declare = concat("SHARED Quad ", name, "s[SLICE][", extent, " / 4 + 1];\nRun next_", name, "[", runs, "];\n");
    // Indices past the end are clamped, not skipped, so the compiler can move their arithmetic out of the loop.
    fetch = concat(
        for_runs, "const Index ", line, " = min(first_", line, " + at, ", size,
        operand.runs_deep ? " - 1), depth = min(start + d, k - RUN);\n" : " - RUN), depth = min(start + d, k - 1);\n",
        "Index offset = -1;\n{ ", operand.locate, " }\nRun run = {{0}};\n",
        "if (offset >= 0 && start + d < end) run = *(GLOBAL const Run*)(", operand.array, " + offset);\nnext_", name,
        "[r] = run;\n}\n");
    share = concat(for_runs, "UNROLLED(j, RUN) {\nconst T value = next_", name, "[r].at[j];\n", name,
                   operand.runs_deep ? "s[d + j][at / 4].at[at % 4] = " : "s[d][at / 4].at[RUN == 4 ? j : at % 4] = ",
                   operand.expression, ";\n}\n}\n");
  }

  std::string declare, fetch, share;
};

/// A group multiplies one slice in shared memory while the next is on its way to registers. A thread's sums are blocks
/// of 4 by 4, so it reads shared memory in quads, each of which a neighbour reads too. With several `parts`, the sums
/// go to `partial`.
inline std::string body_of(const Product& product, const Tiling::Tile& tile) {
  const SliceCode left(product.left, "left", "row", "m", "ROWS"),
      right(product.right, "right", "column", "n", "COLUMNS");
  return concat("#define ACROSS ", tile.across, "\n#define HEIGHT ", tile.height, "\n#define WIDTH ", tile.width,
                "\n#define SLICE ", Tiling::slice, "\n#define RUN ", product.has_quads ? 4 : 1, R"(
    #define DOWN (GROUP / ACROSS)
    #define ROWS (DOWN * HEIGHT)
    #define COLUMNS (ACROSS * WIDTH)
    typedef struct ALIGNED(4 * sizeof(T)) { T at[4]; } Quad;
    typedef struct ALIGNED(RUN * sizeof(T)) { T at[RUN]; } Run;
    )",
                left.declare, right.declare, R"(
    const u32 thread = LOCAL_ID, my_row = thread / (2 * ACROSS) * 2 + thread % 2, my_column = thread / 2 % ACROSS;
    const Index across = (n + COLUMNS - 1) / COLUMNS, down = (m + ROWS - 1) / ROWS;
    const Index first_column = GROUP_ID % across * COLUMNS, first_row = GROUP_ID / across % down * ROWS;
    const Index part = GROUP_ID / across / down % parts, batch = GROUP_ID / across / down / parts;
    const Index begin = part * span, end = min(begin + span, k);
    T sums[HEIGHT][WIDTH];
    UNROLLED(i, HEIGHT) UNROLLED(j, WIDTH) sums[i][j] = 0;
    Index start = begin;
    do {
      if (start < end) {
    )",
                left.fetch, right.fetch, R"(
      }
      if (start > begin) {
        UNROLLED(d, SLICE) {
          Quad a[HEIGHT / 4], b[WIDTH / 4];
          UNROLLED(i, HEIGHT / 4) a[i] = lefts[d][my_row + i * DOWN];
          UNROLLED(j, WIDTH / 4) b[j] = rights[d][my_column + j * ACROSS];
          UNROLLED(i, HEIGHT) UNROLLED(j, WIDTH) sums[i][j] += a[i / 4].at[i % 4] * b[j / 4].at[j % 4];
        }
      }
      BARRIER();
      if (start < end) {
    )",
                left.share, right.share, R"(
      }
      BARRIER();
      start += SLICE;
    } while (start < end + SLICE);
    UNROLLED(i, HEIGHT) UNROLLED(r, WIDTH / RUN) {
      const Index row = first_row + (my_row + i / 4 * DOWN) * 4 + i % 4;
      const Index column = first_column + (my_column + r * RUN / 4 * ACROSS) * 4 + r * RUN % 4;
      if (row >= m || column >= n) continue;
      Run run;
      UNROLLED(j, RUN) run.at[j] = sums[i][r * RUN + j];
      if (parts > 1) {
        *(GLOBAL Run*)(partial + ((part * batches + batch) * m + row) * n + column) = run;
        continue;
      }
      Index offset = -1;
      { )",
                product.result.locate, R"( }
      if (offset < 0) continue;
      GLOBAL Run* const to = (GLOBAL Run*)()",
                product.result.array, R"( + offset);
      UNROLLED(j, RUN) {
        const T value = run.at[j];
        run.at[j] = )",
                product.result.expression, R"(;
        ++offset;
      }
      *to = run;
    })");
}

}  // namespace weft::detail::gpu
