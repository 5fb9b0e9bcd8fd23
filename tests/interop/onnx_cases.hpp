// Graphs for the rules of the ONNX exporter that those in graph_def/cases.hpp do not reach. They take the same input.
#pragma once

#include <weft/weft.hpp>

#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "../graph_def/cases.hpp"

namespace test::exported {

inline Results windows(F x) {
  using enum tf::Padding;
  const F line = tf::reduce_mean(x, 1), volume = tf::expand_dims(x, -1), kernel = weights({3, 3, 2, 4});
  const F stem = tf::nn::conv2d(x, weights({1, 1, 4, 4}), 1, same);
  const Results halves = tf::split(x, 2, -1), filters = tf::split(kernel, 2, -1);
  return {tf::nn::conv1d(line, weights({3, 4, 2}), 2, same),
          tf::nn::conv1d(line, weights({2, 4, 2}), {.padding = causal, .dilations = 2}),
          tf::nn::depthwise_conv1d(line, weights({2, 4, 3})),
          tf::nn::conv1d_transpose(line, weights({2, 3, 4}), {None, None, 3}, 3, valid),
          tf::nn::max_pool1d(line, 2, 2, valid), tf::nn::avg_pool1d(line, 3, 1, 1),
          tf::nn::conv2d(x, weights({2, 3, 4, 2}), {.strides = 2, .padding = same, .dilations = 2}),
          tf::nn::conv2d(x, weights({1, 1, 4, 2}), 3, same),
          tf::nn::depthwise_conv2d(x, weights({2, 2, 4, 1}), {.strides = {1, 2}, .dilations = {2, 1}}),
          tf::nn::max_pool(x, 2, {3, 5}, same), tf::nn::conv2d_transpose(x, kernel, {None, 7, 11, 2}, 2, same),
          tf::nn::conv2d_transpose(x, weights({1, 1, 2, 4}), {None, None, None, 2}, 2, same),
          tf::nn::conv3d(volume, weights({2, 2, 3, 1, 2}), 2, {1, 0, {2, 1}}),
          tf::nn::conv3d_transpose(volume, weights({2, 3, 2, 2, 1}), {None, None, None, None, 2}, 2, same),
          tf::nn::avg_pool3d(volume, {3, 2, 2}, {1, 2, 1}, same),
          tf::image::resize_nearest_neighbor(x, {8, 12}, {.half_pixel_centers = true}),
          tf::image::resize_nearest_neighbor(x, {6, 9}, {.half_pixel_centers = true}),
          tf::image::resize_nearest_neighbor(stem, {6, 9}),
          tf::image::resize_bilinear(x, {1, 9}, {.align_corners = true}),
          // Ops that keep the order of axes in which a convolution leaves its result.
          tf::concat({stem, x}, 3), tf::stack({stem, x}, 2), tf::unstack(stem, {.axis = 3})[1],
          tf::pad(stem, {{0, 0}, {1, 0}, {0, 2}, {3, 0}}),
          tf::strided_slice(stem, {0, -9, -2}, {0, 0, 0}, {1, -1, -2}, {.end_mask = 3}),
          tf::nn::softmax(stem) * tf::reduce_mean(stem, {1, 2}, {.keepdims = true}), floats(tf::argmax(stem, 3)),
          tf::cumsum(stem, {.axis = 2}),
          tf::nn::batch_normalization(stem, weights({4}), tf::constant({1.F, 2.F, 3.F, 4.F}), weights({4}), {}, 0.01),
          tf::layers::layer_normalization(stem),
          tf::concat({tf::nn::conv2d(halves[0], filters[0]), tf::nn::conv2d(halves[1], filters[1])}, -1)};
}

inline Results rarer_indexing(F x) {
  const I classes = tf::argmax<int>(x, 3), flat = tf::reshape(classes, {-1}), one = tf::reduce_min(flat) + 1;
  const F rows = tf::reshape(x, {-1, 4}), coarse = tf::round(x), row = rows[0];
  const I twice = tf::ones<int>({2, 1}), whole = tf::cast<int>(F(x * 50));
  const I counts = tf::expand_dims(classes, -1);
  return {tf::sort(x, 1),
          floats(tf::argsort(coarse, 2, tf::Direction::descending)),
          floats(tf::searchsorted(tf::sort(coarse), x)),
          floats(tf::searchsorted(tf::sort(row), x, {.side = tf::Side::right})),
          tf::gather(x, tf::argmin<int>(tf::reduce_sum(x, 1), 2), {.axis = 3, .batch_dims = 1}),
          tf::gather_nd(x, tf::expand_dims(classes, -1), {.batch_dims = 2}),
          tf::tensor_scatter_nd_update(x, twice, tf::gather(x, {1, 0})),
          tf::tensor_scatter_nd_sub(x, twice, tf::gather(x, {1, 0})),
          tf::unsorted_segment_mean(x, classes - 1, 5),
          tf::unsorted_segment_prod(F(x / 2), classes, 5),
          tf::segment_min(rows, tf::sort(flat) * 2),
          floats(tf::unsorted_segment_min(whole, classes, 5)),
          tf::pad(rows, {{one, 2}, {0, one}}, {.mode = tf::PadMode::reflect}),
          tf::one_hot(classes - 1, 2),
          tf::matrix_diag(rows, 1),
          tf::matrix_set_diag(x, tf::matrix_diag_part(F(-x), 1), 1),
          tf::diag_part(tf::diag(tf::reduce_sum(x, {2, 3}))),
          tf::einsum("bii->bi", tf::matmul(x[0], x[1], {.transpose_a = true})),
          floats(tf::reduce_mean(whole, 1)),
          floats(tf::pow(classes, classes)),
          floats(tf::floordiv(whole, -7)),
          floats(tf::bitwise::left_shift(whole, counts * 11 - 1)),
          floats(tf::bitwise::right_shift(whole, counts * 16 - 1)),
          tf::vectorized_map(
              [](const F& image) { return F(tf::matmul(image, weights({4, 2})) + tf::reduce_sum(image)); }, x)};
}

/// NaN and infinities, where ONNX's own ops would give other results than weft's.
inline Results broken_values(F x) {
  constexpr float inf = std::numeric_limits<float>::infinity(), nan = std::numeric_limits<float>::quiet_NaN();
  const F y = tf::where(x > 1.7F, nan, F(tf::where(tf::abs(x) > 1.4F, F(x * inf), F(tf::round(x)))));
  const auto [distinct, numbers] = tf::unique(tf::reshape(y, {-1}));
  const F special = tf::constant({0.F, -0.F, 1.F, -1.F, inf, -inf, nan, 0.1F, 1e-9F, 3e9F}),
          column = tf::expand_dims(special, 1);
  return {tf::reduce_max(y, 3),
          tf::reduce_min(y, {1, 2}),
          floats(tf::argmax(y, 3)),
          floats(tf::argmin(y, 1)),
          floats(tf::argsort(y)),
          tf::nn::top_k(y, 2).values,
          distinct,
          floats(numbers),
          tf::maximum(y, 0),
          tf::nn::relu(y),
          tf::nn::leaky_relu(y, 0),
          tf::nn::silu(y),
          floats(tf::cast<int>(special)),
          floats(tf::cast<std::uint8_t>(F(special * 100))),
          tf::atan2(column, special),
          tf::floordiv(column, special),
          tf::floormod(column, special),
          tf::log1p(special) / special,
          tf::expm1(special) / special,
          tf::nn::softmax_cross_entropy_with_logits(tf::constant({0.F, 1.F}), tf::constant({-inf, 0.F}))};
}

inline Results gradients(F x) {
  using enum tf::Padding;
  const auto slope = [&](const F& y) { return F(tf::gradients(F(tf::sin(y)), std::vector{x})[0]); };
  const I classes = tf::argmax<int>(x, 3);
  const F rows = tf::reduce_mean(x, 2), w = weights({4, 4});
  return {slope(tf::tanh(tf::matmul(x, w)) * tf::reduce_max(x, 1, {.keepdims = true})),
          slope(tf::nn::conv2d(x, weights({3, 3, 4, 2}), 2, same)),
          slope(tf::nn::depthwise_conv2d(x, weights({2, 2, 4, 2}), 1, valid)),
          slope(tf::concat({tf::transpose(x, {0, 2, 1, 3})[0][1], tf::pad(x[1][2], {{1, 1}, {0, 0}})}, 0)),
          slope(tf::gather(x, {1, 1, 0})),
          slope(tf::gather(x, tf::expand_dims(classes, -1), {.batch_dims = -1})),
          slope(tf::nn::sparse_softmax_cross_entropy_with_logits(classes, x)),
          slope(tf::reduce_prod(F(x / 2), 3)),
          slope(tf::sort(x)),
          slope(tf::unsorted_segment_sum(x, classes - 1, 3)),
          slope(tf::scan([&](const F& state, const F& row) { return F(tf::tanh(tf::matmul(state, w) + row)); }, rows,
                         rows[0]))};
}

inline Results other_cells(F x) {
  const auto gru =
      tf::nn::dynamic_rnn(tf::rnn::GRUCell(3, {.reset_after = true}), tf::reduce_mean(x, 2), {.scope = "gru"});
  const tf::Tensor<double> steps = tf::cast<double>(tf::reduce_mean(x, 2));
  const auto lstm =
      tf::nn::dynamic_rnn(tf::rnn::LSTMCell(3), steps, {.sequence_length = tf::range(tf::shape(x)[0]) * 3});
  return {gru.outputs, gru.state, floats(lstm.outputs), floats(lstm.state.c)};
}

/// The first two moments of each distribution, which so many draws give to about a hundredth.
inline Results distributions(F x) {
  const I count = tf::size(x) * 1000;
  const auto moments = [](const F& draws) {
    return tf::stack<F>({tf::reduce_mean(draws), tf::reduce_mean(tf::square(draws))});
  };
  const F ramp = floats(tf::range(count)) / floats(count);
  return {moments(tf::random_uniform({count, 1}, -1, 2)),
          moments(tf::random_normal({count, 1}, 0.5, 0.5)),
          moments(tf::truncated_normal({count, 1})),
          moments(floats(tf::random_uniform<int>({count, 1}, -1, 2))),
          moments(floats(tf::random_uniform({count, 1}, tf::constant(0), tf::constant(3)))),
          moments(floats(tf::multinomial(tf::constant(xt::xarray<float>{{1, 0, -1}}), count))),
          moments(tf::nn::dropout(ramp, 0.75)),
          moments(tf::random_shuffle(ramp) - ramp)};
}

inline const std::vector<Case> onnx_cases{
    {"windows", windows},     {"rarer_indexing", rarer_indexing}, {"broken_values", broken_values},
    {"gradients", gradients}, {"other_cells", other_cells},       {"distributions", distributions}};

}  // namespace test::exported
