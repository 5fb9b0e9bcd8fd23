#include <sstream>
#include <xtensor/views/xview.hpp>

#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "any tensor can be fed") {
  auto a = tf::add(tf::constant(2), 5);
  auto b = a * 3;
  CHECK(session.run(b)() == 21);
  CHECK(session.run(b, {{a, 15}})() == 45);
  CHECK(session.run(a, {{a, 15}})() == 15);

  const tf::Variable w(1);
  initialize();
  CHECK(session.run(w + 0, {{w, 9}})() == 9);
  CHECK(session.run(w)() == 1);
}

TEST_CASE_METHOD(Fresh, "fetches keep their structure and their dtypes") {
  auto x = tf::constant({1.f, 2.f});
  const std::vector<tf::Tensor<float>> list{x, x * 2, x * 2};
  auto [mask, done, values, inner] = session.run(std::tuple{x > 1, tf::no_op(), list, std::tuple{tf::argmax(x)}});
  STATIC_CHECK(std::is_same_v<decltype(mask), xt::xarray<bool>>);
  STATIC_CHECK(std::is_same_v<decltype(done), tf::Done>);
  CHECK(near(mask, {0, 1}));
  CHECK(near(values[2], {2, 4}));
  CHECK(std::get<0>(inner)() == 1);
  auto [once, twice] = session.run(std::tuple{list[1], tf::reshape(list[1], {2, 1})});
  CHECK(near(once, {2, 4}));
  CHECK(near(twice, xt::reshape_view(Doubles{2, 4}, {2, 1})));
}

TEST_CASE_METHOD(Fresh, "a feed is any xtensor expression, span or number") {
  auto x = tf::placeholder<float, None, 2>("x");
  const tf::Tensor<float> y = x + 0;
  const Floats table{{1, 2}, {3, 4}};
  const std::vector<float> flat{1, 2, 3, 4};
  CHECK(near(session.run(y, {{x, 2 * table}}), {{2, 4}, {6, 8}}));
  CHECK(near(session.run(y, {{x, xt::transpose(table)}}), {{1, 3}, {2, 4}}));
  CHECK(near(session.run(y, {{x, xt::view(table, xt::range(1, 2))}}), {{3.0, 4.0}}));
  CHECK(near(session.run(y, {{x, xt::xarray<float, xt::layout_type::column_major>(table)}}), table));
  CHECK(near(session.run(y, {{x, Ints{{1, 2}, {3, 4}}}}), table));
  CHECK(near(session.run(y, {{x, std::span(flat)}}), table));
}

TEST_CASE_METHOD(Fresh, "a bad feed is refused, and the session stays usable") {
  auto x = tf::placeholder<float, None, 3>("x");
  const tf::Tensor<float> y = x * 2;
  const Floats good{{1, 2, 3}};
  CHECK_FAILS(InvalidArgumentError, "placeholder 'x:0'", session.run(y));
  CHECK_FAILS(InvalidArgumentError, "shape (2, 2) for tensor 'x:0'", session.run(y, {{x, Floats{{1, 2}, {3, 4}}}}));
  CHECK_FAILS(InvalidArgumentError, "shape (4)", session.run(y, {{x, std::vector<float>(4)}}));
  CHECK_FAILS(InvalidArgumentError, "fed twice", session.run(y, {{x, good}, {x, good}}));
  CHECK_FAILS(InvalidArgumentError, "threads", tf::Session({.threads = -1}));
  CHECK(near(session.run(y, {{x, good}}), 2 * good));
}

TEST_CASE_METHOD(Fresh, "plans and shapes are remembered within bounds, and stay right") {
  auto x = tf::placeholder<int, None>("x");
  std::vector<tf::Scalar<int>> sums;
  sums.reserve(100);
  for (int i = 0; i < 100; ++i) sums.push_back(tf::reduce_sum(x + i));
  for (int i = 0; i < 300; ++i) {
    const std::vector<int> ones(static_cast<std::size_t>(i * 37 % 1000), 1);
    REQUIRE(session.run(sums[i % 100], {{x, ones}})() == (1 + i % 100) * std::ssize(ones));
    REQUIRE(session.run(sums[0], {{x, ones}})() == std::ssize(ones));
  }
}

TEST_CASE_METHOD(Fresh, "explain lists the kernels, what each fuses and the arena", "[cpu]") {
  auto x = tf::placeholder<float, None, 4>("x");
  auto y = tf::nn::relu(tf::matmul(x, tf::get_variable<float, 4, 16>("w")) + 1);
  const tf::Explanation plan = session.explain(y, {{x, xt::ones<float>({8, 4})}});
  REQUIRE(plan.kernels.size() == 2);
  CHECK(plan.kernels[1].operations == std::vector<std::string>{"add", "Relu"});
  CHECK(plan.arena_bytes >= sizeof(float) * 8 * 16);
  std::ostringstream text;
  text << plan;
  CHECK_THAT(text.str(), ContainsSubstring("2 kernels") && ContainsSubstring("Relu: AddV2, Relu -> (8, 16)"));
}

TEST_CASE_METHOD(Fresh, "denormals are flushed inside a run only") {
  auto x = tf::placeholder<float>("x");
  const volatile float tiny = std::numeric_limits<float>::min();
  CHECK(session.run(x / 4, {{x, float{tiny}}})() == 0);
  CHECK(tiny / 4 > 0);
  auto loss = tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant(5), tf::constant({1.f, 2.f}));
  CHECK_FAILS(InvalidArgumentError, "label 5", session.run(loss));
  CHECK(tiny / 4 > 0);
}

TEST_CASE_METHOD(Fresh, "a tensor too large for memory gives a typed error") {
  auto total = tf::reduce_sum(tf::matmul(tf::ones({tf::Dim{1} << 28U, 0}), tf::ones({0, tf::Dim{1} << 28U})));
  CHECK_FAILS(ResourceExhaustedError, "cannot allocate", session.run(total));
}

TEST_CASE_METHOD(Fresh, "a gradient kernel checks its shapes, also when a feed replaces the forward op") {
  using Narrow = tf::Tensor<float>;
  const Narrow x = tf::placeholder<float>({None, 2, 64}), heads = tf::expand_dims(x, 1);
  const std::vector<Narrow> results{tf::layers::layer_normalization(x),
                                    tf::layers::batch_normalization(x, {.training = true}),
                                    tf::nn::attention(heads, heads, heads),
                                    tf::nn::dynamic_rnn(tf::rnn::GRUCell(64), x, {.time_major = true}).outputs,
                                    tf::nn::dynamic_rnn(tf::rnn::LSTMCell(64), x, {.time_major = true}).outputs};
  initialize();
  for (const Narrow& y : results) {
    const Narrow slope = std::get<0>(tf::gradients(Narrow(y * y), x));
    const Floats few = session.run(y, {{x, xt::ones<float>({1, 2, 64})}});
    CHECK_FAILS(InvalidArgumentError, "must be equal",
                session.run(slope, {{x, xt::ones<float>({9, 2, 64})}, {y, few}}));
  }
}

}  // namespace test
