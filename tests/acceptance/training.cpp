// Editing gradients, moving averages, layers and recurrent networks.
#include <weft/weft.hpp>

#include "check.hpp"

using weft::None;

void clipping_follows_the_learning_rate() {
  FRESH_GRAPH;
  weft::Variable w(Floats{100, -100});
  auto step = weft::train::get_or_create_global_step();
  auto rate = weft::train::exponential_decay(0.1f, step, 1, 0.5f, {.staircase = true});
  weft::train::GradientDescentOptimizer optimizer(rate);
  auto pairs = optimizer.compute_gradients(weft::reduce_sum(w * w));
  for (auto& [gradient, variable] : pairs) gradient = weft::clip_by_value(gradient, -0.01f / rate, 0.01f / rate);
  auto train = optimizer.apply_gradients(pairs, {.global_step = step});

  weft::Session session;
  session.run(weft::global_variables_initializer());
  for (int i = 0; i < 3; ++i) session.run(train);
  CHECK(near(session.run(w), {99.97, -99.97}, 1e-6));
  CHECK(session.run(step)() == 3 && near(session.run(rate), 0.0125));
}

void norms_are_clipped_together() {
  FRESH_GRAPH;
  std::vector<weft::Tensor<float>> list{weft::constant(Floats{3, 0}), weft::constant(Floats{0, 4})};
  auto [clipped, norm] = weft::clip_by_global_norm(list, 2.5f);
  weft::Session session;
  CHECK(near(session.run(norm), 5.0) && near(session.run(clipped)[1], {0, 2}));
}

void averages_move() {
  FRESH_GRAPH;
  weft::Variable plain(Floats{10, 11}), debiased(Floats{0, 0});
  auto value = weft::constant(Floats{1, 2});
  auto update = weft::group(weft::train::assign_moving_average(plain, value, 0.25f, {.zero_debias = false}),
                            weft::train::assign_moving_average(debiased, value, 0.25f));
  weft::Session session;
  session.run(weft::global_variables_initializer());
  session.run(update);
  CHECK(near(session.run(plain), {3.25, 4.25}) && near(session.run(debiased), {1, 2}));
}

void sub_pixel_layer_takes_any_batch() {
  FRESH_GRAPH;
  auto low = weft::placeholder<float, None, 8, 8, 1>("low");
  auto training = weft::placeholder_with_default(false, "training");
  auto features = weft::layers::conv2d(low, 16, 3, {.padding = weft::Padding::same, .name = "features"});
  auto hidden = weft::nn::relu(weft::layers::batch_normalization(features, {.training = training}));
  auto high = weft::nn::depth_to_space(weft::layers::conv2d(hidden, 9, 3, {.padding = weft::Padding::same}), 3);
  CHECK(high.shape() == weft::Shape{None, 24, 24, 1});
  CHECK(weft::trainable_variables()[0].name() == "features/kernel:0");

  weft::Session session;
  session.run(weft::global_variables_initializer());
  for (std::size_t batch : {5, 2})
    CHECK(session.run(high, {{low, xt::ones<float>(std::vector<std::size_t>{batch, 8, 8, 1})}}).shape(0) == batch);
}

void one_graph_runs_any_sequence_length() {
  FRESH_GRAPH;
  auto x = weft::placeholder<float, None, None, 3>("x");
  auto lengths = weft::placeholder<int, None>("lengths");
  weft::rnn::MultiRNNCell stack({weft::rnn::LSTMCell(8), weft::rnn::LSTMCell(4)});
  auto [outputs, state] = weft::nn::dynamic_rnn(stack, x, {.sequence_length = lengths});
  auto [dx] = weft::gradients(state[1].h, x);

  weft::Session session;
  session.run(weft::global_variables_initializer());
  for (std::size_t steps : {3, 500}) {
    auto [y, h, slope] =
        session.run(std::tuple{outputs, state[1].h, dx},
                    {{x, xt::ones<float>(std::vector<std::size_t>{2, steps, 3})}, {lengths, xt::xarray<int>{2, 3}}});
    CHECK(y.shape(1) == steps && y(0, 1, 0) == h(0, 0) && y(0, 2, 0) == 0);
    CHECK(slope(0, 1, 0) != 0 && slope(0, 2, 0) == 0);
  }
}

int main() {
  clipping_follows_the_learning_rate();
  norms_are_clipped_together();
  averages_move();
  sub_pixel_layer_takes_any_batch();
  one_graph_runs_any_sequence_length();
  return report();
}
