// Graphs that between them use every rule of the exporter. The tests import them again, and the interop program hands
// them to TensorFlow. Each takes images of shape (2, 4, 6, 4), of which the graph may know more or less.
#pragma once

#include <weft/weft.hpp>

#include <cstdint>
#include <random>
#include <string>
#include <tuple>
#include <vector>

namespace test::exported {

namespace tf = weft;
using tf::None;
using F = tf::Tensor<float>;
using I = tf::Tensor<int>;
using Results = std::vector<F>;

inline xt::xarray<float> noise(const tf::Shape& shape, unsigned seed = 1) {
  std::mt19937 random(seed);
  auto values = xt::xarray<float>::from_shape(std::vector<std::size_t>(shape.begin(), shape.end()));
  for (float& value : values.storage()) value = static_cast<float>(random() % 4096) / 1024 - 2;
  return values;
}

inline F weights(const tf::Shape& shape) { return tf::constant(noise(shape, 2)); }
template <class X> F floats(const X& x) { return tf::cast<float>(tf::Tensor<typename X::value_type>(x)); }

inline Results elementwise(F x) {
  const F y = weights({4}), size = tf::abs(x), positive = tf::exp(x);
  const tf::Tensor<bool> above = x > y, below = x < 0;
  const I whole = tf::cast<int>(F(x * 4));
  return {x + y,
          x - y,
          x * y,
          x / positive,
          -x,
          tf::floor(x),
          tf::ceil(x),
          tf::round(x),
          tf::sign(x),
          tf::square(x),
          tf::squared_difference(x, y),
          tf::reciprocal(positive),
          tf::sqrt(size),
          tf::rsqrt(positive),
          tf::log(positive),
          tf::expm1(x),
          tf::log1p(size),
          tf::sin(x),
          tf::cos(x),
          tf::erf(x),
          tf::pow(positive, y),
          tf::maximum(x, y),
          tf::minimum(x, y),
          tf::tanh(x),
          tf::sigmoid(x),
          tf::softplus(x),
          tf::nn::relu(x),
          tf::nn::relu6(x),
          tf::nn::elu(x),
          tf::nn::selu(x),
          tf::nn::silu(x),
          tf::nn::leaky_relu(x),
          tf::nn::leaky_relu(x, y),
          tf::floordiv(x, 0.75),
          tf::floormod(x, 0.75),
          tf::atan2(x, y),
          tf::where(above, x, y),
          floats(above && below),
          floats(above || below),
          floats(!above),
          floats(x >= y),
          floats(x <= y),
          floats(tf::equal(whole, 1)),
          floats(tf::not_equal(whole, 1)),
          floats(tf::is_nan(F(tf::sqrt(x)))),
          floats(tf::is_finite(F(tf::log(x)))),
          floats(tf::floordiv(whole, 3)),
          floats(tf::floormod(whole, 3)),
          tf::stop_gradient(x),
          tf::add_n({x, size}),
          tf::where_rows(above, x, size)};
}

inline Results gamma_functions(F x) {
  const F positive = tf::exp(x);
  return {tf::lgamma(positive), tf::digamma(positive)};
}

inline Results reductions(F x) {
  const tf::Tensor<bool> positive = x > 0;
  const auto [mean, variance] = tf::nn::moments(x, {0, 1, 2});
  const auto [values, indices] = tf::nn::top_k(x, 2);
  return {tf::reduce_sum(x),
          tf::reduce_sum(x, {1, -1}),
          tf::reduce_mean(x, {1, 2}, {.keepdims = true}),
          tf::reduce_max(x, 3),
          tf::reduce_min(x, 0),
          tf::reduce_prod(x, 3),
          floats(tf::reduce_all(positive, 3)),
          floats(tf::reduce_any(positive, 3)),
          tf::reduce_logsumexp(x, -1),
          mean,
          variance,
          floats(tf::argmax(x, -1)),
          floats(tf::argmin<int>(x, 1)),
          values,
          floats(indices),
          tf::cumsum(x, {.axis = 1, .exclusive = true, .reverse = true}),
          tf::nn::softmax(x),
          tf::nn::log_softmax(x),
          tf::nn::softmax(x, {.axis = 1}),
          tf::image::per_image_standardization(x)};
}

inline Results shapes(F x) {
  const F sum = tf::reduce_sum(x, 3);
  const I rows = tf::stack<I>({tf::gather(tf::shape(x), 0), tf::constant(-1)});
  return {tf::reshape(x, {-1, 96}),
          tf::reshape(x, rows),
          tf::reshape(tf::transpose(x), tf::shape(x)),
          tf::expand_dims(x, -2),
          tf::squeeze(tf::reduce_max(x, 1, {.keepdims = true}), 1),
          floats(tf::shape(x)),
          floats(tf::size<std::int64_t>(x)),
          floats(tf::rank(x)),
          tf::zeros_like(x),
          tf::fill({2, 3}, 7.F),
          tf::fill(tf::shape(sum), 2.F),
          tf::broadcast_to(weights({4}), {3, 4}),
          tf::tile(tf::reshape(x, {-1, 4}), {2, 3}),
          floats(tf::range(tf::size(x))),
          floats(tf::where(tf::Tensor<bool>(sum > 1))),
          tf::placeholder_with_default(weights({2}))};
}

inline Results movement(F x) {
  const I classes = tf::argmax<int>(x, 3);
  return {tf::concat({x, F(-x)}, -1),
          tf::concat({x}, 0),
          tf::stack({x, x}, 1),
          tf::split(x, 3, 2)[1],
          tf::split(x, {1, -1}, 3)[1],
          tf::unstack(x, {.axis = 3})[2],
          tf::transpose(x, {0, -1, 1, 2}),
          tf::reverse(x, {1, 3}),
          tf::slice(x, {0, 1, 2, 0}, {-1, 2, 3, -1}),
          tf::strided_slice(x, {0, 5, 1}, {0, 0, 2}, {1, -2, 1}, {.ellipsis_mask = 1, .shrink_axis_mask = 4}),
          tf::strided_slice(x, {1}, {INT64_MAX}),
          tf::pad(x, {{0, 0}, {1, 2}, {0, 1}, {0, 0}}, {.constant_values = 3}),
          tf::pad(x, {{0, 0}, {3, 0}, {1, 5}, {0, 0}}, {.mode = tf::PadMode::reflect}),
          tf::pad(x, {{0, 0}, {4, 4}, {0, 2}, {0, 0}}, {.mode = tf::PadMode::symmetric}),
          tf::gather(x, {3, 0}, {.axis = -1}),
          tf::gather(x, tf::expand_dims(classes, -1), {.batch_dims = -1}),
          tf::nn::embedding_lookup(weights({4, 3}), classes),
          tf::one_hot(classes, 5, {.on_value = 2, .off_value = -1, .axis = -2})};
}

inline Results indexing(F x) {
  // The least class is 0 in every run, but the graph cannot know that.
  const I classes = tf::reshape(tf::argmax<int>(x, 3), {-1}), one = tf::reduce_min(classes) + 1;
  const I batch = tf::shape(x)[0], at = tf::constant(xt::xarray<int>{{1, 3}, {0, 2}});
  const F rows = tf::reshape(x, {-1, 4}), slabs = tf::gather_nd(-x, tf::reverse(at, 0));
  const I ascending = tf::floordiv(tf::range(tf::size(classes)), 5);
  const auto [distinct, numbers, counts] = tf::unique_with_counts(classes);
  return {x[-1],
          x[-one][one],
          tf::reshape(x, {batch, -1}),
          tf::zeros({batch, one}),
          tf::slice(x, {one, 1, 0, 0}, {1, -1, 2, -1}),
          tf::slice(rows, {one, 1}, {-1, one}),
          tf::tile(rows, {one + 1, batch}),
          tf::pad(rows, {{one, 0}, {2, batch}}, {.constant_values = 3}),
          tf::one_hot(classes, one + 2),
          tf::nn::top_k(x, batch).values,
          slabs,
          tf::scatter_nd(at, slabs, tf::shape(x)),
          tf::tensor_scatter_nd_update(x, at, slabs),
          tf::tensor_scatter_nd_max(x, at, slabs),
          tf::unsorted_segment_sum(rows, classes, 5),
          tf::unsorted_segment_max(rows, classes, one + 3),
          tf::segment_mean(rows, ascending),
          tf::boolean_mask(x, tf::reduce_sum(x[0], 2) > 0, {.axis = 1}),
          floats(distinct),
          floats(numbers),
          floats(counts),
          tf::roll(x, {one, -2}, {0, 2})};
}

inline Results images(F x) {
  using enum tf::Padding;
  const F queries = tf::transpose(x, {0, 1, 3, 2}), keys = tf::slice(queries, {0, 0, 0, 0}, {-1, -1, 2, -1});
  return {tf::nn::conv2d(x, weights({3, 2, 4, 5}), {2, 1}, same),
          tf::nn::conv2d(x, weights({2, 2, 4, 3}), {.dilations = 2}),
          tf::nn::depthwise_conv2d(x, weights({3, 3, 4, 2}), 2, same),
          tf::nn::conv2d_transpose(x, weights({3, 3, 2, 4}), {None, None, None, 2}, 2, same),
          tf::nn::conv2d_transpose(x, weights({3, 3, 2, 4}), {None, None, None, 2}, 2, valid),
          tf::nn::conv2d(x, weights({3, 3, 4, 2}), 2, {{1, 0}, {2, 1}}),
          tf::nn::conv2d_transpose(x, weights({3, 3, 2, 4}), {None, None, None, 2},
                                   {.strides = 3, .padding = 1, .output_padding = 1}),
          tf::nn::max_pool(x, 3, 2, 1),
          tf::nn::attention(queries, keys, keys, {.causal = true}),
          tf::nn::group_normalization(tf::nn::rms_normalization(x), 2),
          tf::nn::pixel_shuffle(x, 2),
          tf::nn::max_pool(x, {2, 3}, 2, valid),
          tf::nn::avg_pool(x, 3, {1, 2}, same),
          tf::nn::bias_add(x, weights({4})),
          tf::depth_to_space(x, 2),
          tf::space_to_depth(x, 2),
          tf::image::resize_bilinear(x, {7, 5}),
          tf::image::resize_bilinear(x, 9, {.half_pixel_centers = true}),
          tf::image::resize_nearest_neighbor(x, 7, {.align_corners = true}),
          tf::matmul(x, weights({4, 3})),
          tf::matmul(x, x, {.transpose_a = true}),
          tf::matmul(tf::reshape(x, {-1, 4}), weights({3, 4}), {.transpose_b = true}),
          tf::nn::dropout(x, tf::placeholder_with_default(1.F))};
}

inline Results branches(F x) {
  const tf::Scalar<bool> training = tf::placeholder_with_default(false, "training");
  const tf::Scalar<bool> always = tf::constant(true);
  const tf::Variable scale(noise({4}), {.name = "scale"});
  const auto [first, second] = tf::cond(
      training, [&] { return std::tuple{F(x * scale.assign(F(scale * 2))), F(tf::random_normal({2}))}; },
      [&] { return std::tuple{F(x * scale), F(tf::cond(always, [&] { return F(-x); }, [&] { return x; }))}; });
  return {first, second, tf::where(training, x, first), scale.read_value()};
}

inline Results recurrent(F x) {
  const std::vector<F> steps = tf::unstack(tf::reduce_mean(x, 2), {.num = 4, .axis = 1});
  return tf::nn::static_rnn(tf::rnn::GRUCell(3), steps).outputs;
}

inline Results loops(F x) {
  const F rows = tf::reduce_mean(x, 2), w = tf::Variable(noise({4, 4}), {.name = "w"});
  const I batch = tf::shape(x)[0];
  const auto mixed = [&](const F& state, const F& row) { return F(tf::tanh(tf::matmul(state, w) + row)); };
  const auto [count, halved] =
      tf::while_loop([](I /*i*/, F y) { return tf::reduce_max(y) > 0.1F; },
                     [](I i, F y) { return std::tuple{I(i + 1), F(y / 2)}; }, std::tuple{I(tf::constant(0)), x});
  const auto by_sign = [&](const F& row) {
    return tf::cond(tf::reduce_sum(row) > 0, [&] { return F(row * w[0]); }, [&] { return F(-row); });
  };
  const auto grown = [&](const auto& step) {
    return std::get<1>(tf::while_loop([&](I i, F /*all*/) { return i < batch; },
                                      [&](I i, F all) { return std::tuple{I(i + 1), step(all, rows[i])}; },
                                      std::tuple{I(tf::constant(0)), w}, {.shape_invariants = {{}, {None, 4}}}));
  };
  return {tf::scan(mixed, rows, rows[0]),
          tf::scan(mixed, rows, rows[0], {.reverse = true}),
          tf::scan([](const F& a, const F& b) { return F(a + b); }, rows),
          tf::map_fn([&](const F& matrix) { return tf::map_fn(by_sign, matrix); }, rows),
          floats(count),
          halved,
          grown([](const F& all, const F& more) { return tf::concat({all, more}, 0); }),
          grown([](const F& all, const F& more) { return tf::concat({more, F(all * 2)}, 0); })};
}

inline Results tensor_arrays(F x) {
  using Array = tf::TensorArray<float>;
  const I batch = tf::shape(x)[0];
  const Array given = Array(batch).unstack(x);
  const auto filled = [&](const Array& empty) {
    return std::get<1>(tf::while_loop(
        [&](I i, const Array& /*array*/) { return i < batch; },
        [&](I i, const Array& array) { return std::tuple{I(i + 1), array.write(i, F(given.read(batch - 1 - i) * 2))}; },
        std::tuple{I(tf::constant(0)), empty}));
  };
  const Array fixed = filled(Array(batch)), growing = filled(Array(0, {.dynamic_size = true}));
  const Array gaps = Array(3, {.element_shape = {4}}).write(1, x[0][0][0]);
  return {fixed.stack(), fixed.concat(), growing.gather({1, 1, 0}), floats(growing.size()), gaps.stack(), gaps.read(2)};
}

inline Results recurrent_layers(F x) {
  const F steps = tf::reduce_mean(x, 2);
  const I lengths = tf::range(tf::shape(x)[0]) * 3;
  const auto lstm = tf::nn::dynamic_rnn(tf::rnn::LSTMCell(3), steps, {.scope = "lstm"});
  const auto cut = tf::nn::dynamic_rnn(tf::rnn::LSTMCell(3), steps,
                                       {.sequence_length = lengths, .initial_state = lstm.state, .scope = "cut"});
  const auto gru = tf::nn::dynamic_rnn(tf::rnn::GRUCell(5), steps, {.sequence_length = lengths, .scope = "gru"});
  return {lstm.outputs, lstm.state.c, cut.outputs, cut.state.c,
          cut.state.h,  gru.outputs,  gru.state,   tf::reverse_sequence(steps, lengths)};
}

inline Results formulas(F x) {
  const F small = x / 3, labels = tf::nn::softmax(F(-x)), rows = tf::reshape(x, {-1, 4});
  const I whole = tf::cast<int>(F(x * 9)), classes = tf::argmin<int>(x, 3);
  return {tf::tan(small) + tf::asin(small) * tf::acos(small) + tf::atan(x),
          tf::sinh(x) * tf::cosh(small) + tf::asinh(x) + tf::acosh(F(x + 4)) * tf::atanh(small),
          tf::divide_no_nan(x, F(tf::round(x))),
          floats(tf::bitwise::bitwise_xor(I(tf::bitwise::bitwise_and(whole, 5)),
                                          I(tf::bitwise::bitwise_or(tf::bitwise::invert(whole), 2)))),
          tf::nn::softmax_cross_entropy_with_logits(labels, x),
          tf::nn::sparse_softmax_cross_entropy_with_logits(classes, x),
          tf::nn::sigmoid_cross_entropy_with_logits(labels, x),
          tf::nn::weighted_cross_entropy_with_logits(labels, x, 2.F),
          tf::losses::huber_loss(labels, x),
          floats(tf::nn::in_top_k(rows, I(tf::floordiv(tf::reshape(classes, {-1}), 2)), 2)),
          tf::norm(x, {.axis = 3}),
          tf::nn::l2_normalize(x, 1),
          tf::cumprod(small, {.axis = 2, .reverse = true}),
          tf::matrix_band_part(x, 1, 9),
          tf::matrix_diag_part(x, -1),
          tf::matrix_transpose(x),
          tf::einsum("bhwc,bhvc->bwv", x, small),
          tf::einsum("...c,cd->d...", x, weights({4, 3})),
          tf::nn::conv3d(tf::expand_dims(x, -1), weights({2, 3, 2, 1, 2}), {1, 2, 1}, tf::Padding::same),
          tf::nn::max_pool3d(tf::expand_dims(x, -1), 2, {2, 1, 2}, tf::Padding::valid)};
}

inline F perceptron(F x, tf::Scalar<bool> training) {
  const F normalized =
      tf::layers::batch_normalization(tf::layers::dense(x, 16), {.momentum = 0.8, .training = training});
  const F hidden = tf::layers::dropout(F(tf::nn::relu(normalized)), 0.25, {.training = training});
  return tf::layers::dense(F(tf::tanh(tf::layers::dense(hidden, 8))), 3);
}

inline F convolutional(F x, tf::Scalar<bool> training) {
  x = tf::layers::conv2d(x, 6, 3, {.padding = tf::Padding::same});
  x = tf::nn::relu(tf::layers::batch_normalization(x, {.momentum = 0.8, .training = training}));
  x = tf::layers::depthwise_conv2d(tf::layers::max_pooling2d(x, 2, 2), 2, 3);
  x = tf::layers::flatten(tf::layers::average_pooling2d(x, 2, 1));
  return tf::layers::dense(tf::layers::dropout(x, 0.5, {.training = training}), 3);
}

struct Case {
  const char* name;
  Results (*build)(F x);
};

inline const std::vector<Case> cases{{"elementwise", elementwise},
                                     {"reductions", reductions},
                                     {"shapes", shapes},
                                     {"movement", movement},
                                     {"images", images},
                                     {"branches", branches},
                                     {"recurrent", recurrent},
                                     {"indexing", indexing},
                                     {"loops", loops},
                                     {"tensor_arrays", tensor_arrays},
                                     {"recurrent_layers", recurrent_layers},
                                     {"formulas", formulas},
                                     {"gamma_functions", gamma_functions}};

inline const tf::Shape input_shape{2, 4, 6, 4};
inline const std::vector<tf::Shape> declared_shapes{input_shape, {None, 4, 6, 4}, {None, None, None, 4}};

}  // namespace test::exported
