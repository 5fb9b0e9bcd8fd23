#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "weft/gpu/kernels/commands.hpp"

// The two ways in which threads combine values. Neither has atomics, so each gives the same bits every time.
namespace weft::detail::gpu {

/// So many threads share a sum of so many terms, so that adding up their parts takes no longer than making them.
inline std::size_t lanes_for(std::size_t terms, const DeviceInfo& device) {
  return std::min(std::bit_ceil(static_cast<std::size_t>(std::sqrt(static_cast<double>(terms)))), device.group_size);
}

/// Folds `terms` values into each of `outputs` results.
struct Reduction {
  struct Total {
    DType dtype;
    std::string identity = "0";
    /// In terms of `a` and `b`.
    std::string combined = "a + b";
  };

  std::size_t outputs, terms;
  /// Whether the terms of an output are neighbours in memory, or else the outputs.
  bool is_along_rows;
  std::vector<Total> totals;
  /// Code that declares `term0`, `term1`, … for the term `at` of the output `out`.
  std::string term;
  /// Code that stores that output from `total0`, `total1`, … It knows the number of `terms`.
  std::string finish;
};

/// How the threads of one launch share a reduction: `lanes` threads of each of `parts` groups have one output.
struct ReductionPass {
  ReductionPass(std::size_t outputs, std::size_t its_terms, bool along_rows, const DeviceInfo& device)
      : terms(its_terms), is_along_rows(along_rows) {
    // A thread waits for each of its loads, so it gets few terms while the device has room for more threads. Across
    // columns, neighbours read at least a sector of memory together, and in a long sum a whole cache line.
    constexpr std::size_t groups_of_processor = 8, few_terms = 4, most_terms_of_one_pass = 16, sector = 8, line = 32;
    const std::size_t enough_groups = groups_of_processor * device.processors;
    const std::size_t wanted = std::min(std::bit_ceil(ceil_div(enough_groups * device.group_size, outputs)),
                                        std::bit_ceil(ceil_div(terms, few_terms)));
    const auto lanes_beside = [&](std::size_t columns) {
      return std::min(wanted, device.group_size / std::min(columns, std::bit_ceil(outputs)));
    };
    lanes = is_along_rows ? std::max(lanes_beside(1), lanes_for(terms, device)) : lanes_beside(sector);
    const bool is_long = terms > lanes * most_terms_of_one_pass;
    if (is_long && !is_along_rows) lanes = lanes_beside(line);
    groups = ceil_div(outputs, device.group_size / lanes);
    if (is_long) parts = std::clamp<std::size_t>(enough_groups / groups, 1, ceil_div(terms, lanes * few_terms));
  }

  std::size_t terms, lanes = 1, groups = 1, parts = 1;
  bool is_along_rows;
};

inline std::string body_of(const Reduction& reduction) {
  const auto for_totals = [&](const auto& code_for) {
    std::string code;
    for (std::size_t k = 0; k < reduction.totals.size(); ++k) code += code_for(k, type_name(reduction.totals[k].dtype));
    return code;
  };
  const auto combine = [&](const char* name, const char* index) {
    return for_totals([&](std::size_t k, const char* type) {
      return concat("{ const ", type, " a = total", k, ", b = ", name, k, index, "; total", k, " = (", type, ")(",
                    reduction.totals[k].combined, "); }\n");
    });
  };
  const std::string start = for_totals([&](std::size_t k, const char* type) {
    return concat("SHARED ", type, " shared", k, "[GROUP];\n", type, " total", k, " = ", reduction.totals[k].identity,
                  ";\n");
  });
  const std::string share =
      for_totals([](std::size_t k, const char*) { return concat("shared", k, "[LOCAL_ID] = total", k, ";\n"); });
  const std::string leave = for_totals(
      [](std::size_t k, const char*) { return concat("parts", k, "[out * parts + part] = total", k, ";\n"); });
  return concat(start, R"(const Index columns = GROUP / lanes;
    const Index lane = is_along_rows ? LOCAL_ID % lanes : LOCAL_ID / columns;
    const Index column = is_along_rows ? LOCAL_ID / lanes : LOCAL_ID % columns;
    const Index part = GROUP_ID % parts, out = GROUP_ID / parts * columns + column;
    const Index first_term = out < outputs ? part * lanes + lane : terms_of_pass;
    if (is_second) {
      for (Index at = first_term; at < terms_of_pass; at += lanes) {
    )",
                combine("parts", "[out * terms_of_pass + at]"), R"(}
    } else {
      OVERLAPPED for (Index at = first_term; at < terms_of_pass; at += parts * lanes) {
    )",
                reduction.term, "\n", combine("term", ""), "}\n}\n", share, R"(BARRIER();
    if (lane != 0 || out >= outputs) return;
    for (Index other = 1; other < lanes; ++other) {
    )",
                combine("shared", "[LOCAL_ID + other * (is_along_rows ? 1 : columns)]"), "}\nif (parts > 1) {\n", leave,
                "} else {\n", reduction.finish, "\n}");
}

/// If there are too few outputs to fill the device, a second launch of the same kernel combines the parts.
inline void add_reduction(Commands& commands, Source source, const Reduction& reduction) {
  const Commands::Temporaries temporaries(commands);
  const ReductionPass first(reduction.outputs, reduction.terms, reduction.is_along_rows, commands.device);
  for (std::size_t k = 0; k < reduction.totals.size(); ++k)
    source.writes(concat("parts", k),
                  commands.scratch(reduction.totals[k].dtype, first.parts > 1 ? reduction.outputs * first.parts : 1));
  source.size("outputs", reduction.outputs).size("terms", reduction.terms);
  const std::string body = body_of(reduction);
  const auto launch = [&](const ReductionPass& pass, bool is_second) {
    const std::size_t parts = is_second ? 1 : pass.parts;
    commands.launch(Source(source)
                        .size("terms_of_pass", pass.terms)
                        .size("lanes", pass.lanes)
                        .size("parts", parts)
                        .size("is_along_rows", pass.is_along_rows)
                        .size("is_second", is_second),
                    pass.groups * parts, body);
  };
  launch(first, false);
  if (first.parts > 1) launch({reduction.outputs, first.parts, true, commands.device}, true);
}

/// A team of threads for each `row` of so many elements. `FOR_ROW(j)` goes through a thread's share, `ROW_SUM` and
/// `ROW_MAX` combine what the team has found, and `is_leader` holds for one of them. The body must not return early.
inline void for_each_row(Commands& commands, Source source, std::size_t rows, std::size_t length,
                         std::string_view body) {
  const std::size_t lanes = lanes_for(length, commands.device);
  commands.launch(source.size("rows", rows).size("row_length", length).size("lanes", lanes),
                  ceil_div(rows, commands.device.group_size / lanes),
                  concat(R"(
    SHARED wide shared[GROUP];
    const Index lane = LOCAL_ID % lanes, team = GROUP_ID * (GROUP / lanes) + LOCAL_ID / lanes;
    const Index row = team < rows ? team : 0, end = team < rows ? row_length : 0, is_leader = team < rows && lane == 0;
    #define FOR_ROW(j) OVERLAPPED for (Index j = lane; j < end; j += lanes)
    #define ROW_SUM(mine) sum_of_lanes$(exchange$(shared, mine, lanes), lanes)
    #define ROW_MAX(mine) largest_of_lanes$(exchange$(shared, mine, lanes), lanes)
    )",
                         body));
}

/// Sums the columns of a matrix whose rows are `stride` apart.
inline void sum_columns(Commands& commands, const Array& matrix, std::size_t rows, std::size_t columns,
                        std::size_t stride, const Array& sums) {
  add_reduction(
      commands, Source(matrix.dtype).reads("x", matrix).writes("y", sums).size("stride", stride),
      {columns, rows, false, {{commands.wide()}}, "const wide term0 = x[at * stride + out];", "y[out] = (T)total0;"});
}

}  // namespace weft::detail::gpu
