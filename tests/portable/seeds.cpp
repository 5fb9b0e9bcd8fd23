// A seed gives these numbers with every compiler, standard library and system. They are those of g++ on Linux.
#include <weft/data.hpp>
#include <weft/image.hpp>
#include <xtensor/containers/xadapt.hpp>

#include "support/test.hpp"

namespace test::portable {

/// One number that depends on each element and on its place.
template <class T> double digest(const xt::xarray<T>& values) {
  double sum = 0, weight = 0;
  for (const T value : values) sum += static_cast<double>(value) * std::cos(weight += 1);
  return sum;
}

struct Seeded : Fresh {
  Seeded() { tf::set_random_seed(7); }

  template <class T> void draw(const tf::Tensor<T>& tensor) { drawn.push_back(digest(session.run(tensor))); }
  Doubles all_drawn() const { return xt::adapt(drawn); }

  std::vector<double> drawn;
};

TEST_CASE_METHOD(Seeded, "seeded random ops draw the same everywhere") {
  draw<float>(tf::random_uniform<float>({50}));
  draw<int>(tf::random_uniform<int>({50}, {.maxval = 1000}));
  draw<float>(tf::random_normal<float>({50}));
  draw<double>(tf::truncated_normal<double>({50}));
  draw<float>(tf::random_gamma({50}, 0.7F));
  draw<std::int64_t>(tf::random::categorical(tf::zeros({1, 9}), 50));
  draw<int>(tf::random_shuffle(tf::range(50)));
  draw<float>(tf::nn::dropout(tf::ones({50}), {.rate = 0.5}));
  draw<std::int64_t>(
      tf::nn::log_uniform_candidate_sampler(tf::zeros<int>({1, 1}), 1, 20, true, 100).sampled_candidates);
  draw<std::int64_t>(tf::data::range(50).shuffle(20).batch(50).make_one_shot_iterator().get_next());
  const Floats photo = xt::arange<float>(12 * 12 * 3).reshape({12, 12, 3}) / 432;
  draw<float>(tf::image::inception_preprocessing(tf::constant(photo), 4, {.is_training = true}));
  std::mt19937 generator(7);
  drawn.push_back(digest<float>(tf::image::random_crop(photo, {3, 3, 3}, {.generator = &generator})));
  CHECK(near(all_drawn(),
             {1.889081, 118.1303, 0.7926255, 1.197867, -9.121025, -0.07679735, -12.83352, 1.998953, 59.93575, -74.65722,
              -0.1794618, 0.2254441},
             {1e-4, 1e-4}));
}

// Compilers differ in the order in which they evaluate arguments, which must not be that in which ops get their seeds.
TEST_CASE_METHOD(Seeded, "a seeded model starts and trains the same everywhere") {
  const auto words = tf::random_uniform<int>({3, 5}, {.maxval = 20});
  const auto table = tf::get_variable<float>("table", {20, 8});
  const tf::Tensor<float> embedded = tf::nn::embedding_lookup(table, words);
  const tf::Tensor<float> attended = tf::layers::multi_head_attention(embedded, 2);
  const auto cell = [] {
    return tf::rnn::DropoutWrapper(tf::rnn::LSTMCell(4),
                                   {.input_keep_prob = 0.8, .output_keep_prob = 0.8, .state_keep_prob = 0.8});
  };
  const auto [outputs, states] = tf::nn::bidirectional_dynamic_rnn(cell(), cell(), attended);
  const tf::Tensor<float> joined = tf::concat({std::get<0>(outputs), std::get<1>(outputs)}, 2);
  const tf::Tensor<float> mixed = tf::nn::dynamic_rnn(tf::rnn::GRUCell(6), joined).outputs;
  const tf::Tensor<float> maps = tf::layers::conv2d(tf::reshape(mixed, {3, 5, 3, 2}), 2, 2);
  const auto loss =
      tf::reduce_mean(tf::square(tf::layers::dense(maps, 1, {.kernel_initializer = tf::orthogonal_initializer()}) - 1));
  const auto train = tf::train::GradientDescentOptimizer(0.1).minimize(loss);
  initialize();
  for (int step = 0; step < 3; ++step) session.run(train);
  for (const tf::AnyVariable& variable : tf::trainable_variables())
    drawn.push_back(digest(session.run<float>(variable.name())));
  CHECK(near(all_drawn(), {-3.547659,  -0.6780162,  0.00223773, -2.510858,   0,         0.4192013,  0.02562417,
                           -1.937134,  -0.04205951, 3.779567,   -0.01008109, 2.724424,  0.05898455, -1.431211,
                           -0.5683755, -3.33608,    0.06436978, -0.051886,   0.1750401, 0.505508,   0.1966275},
             {1e-4, 1e-4}));
}

}  // namespace test::portable
