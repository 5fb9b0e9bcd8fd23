#include <weft/ops/nn_ops.hpp>
#include <weft/variable/orthogonal.hpp>

#include <array>
#include <cstdint>
#include <map>

#include "support/test.hpp"

namespace test {
namespace {

/// Whether values repeat in two runs, two sessions, two like ops, and a graph with one more op.
std::array<bool, 4> what_repeats(tf::Seed graph_seed, tf::Seed op_seed) {
  const auto draw = [&](bool one_more_op) {
    Fresh fresh;
    if (graph_seed) tf::set_random_seed(*graph_seed);
    if (one_more_op) tf::constant(0);
    const auto a = tf::random_uniform({8}, {.seed = op_seed});
    const auto b = tf::random_uniform({8}, {.seed = op_seed});
    return std::array{fresh.session.run(a), fresh.session.run(a), tf::Session(fresh.graph).run(a),
                      fresh.session.run(b)};
  };
  const auto values = draw(false);
  return {values[0] == values[1], values[0] == values[2], values[0] == values[3], values[0] == draw(true)[0]};
}

}  // namespace

TEST_CASE("seeds make values repeat where they do in TensorFlow") {
  CHECK(what_repeats({}, {}) == std::array{false, false, false, false});
  CHECK(what_repeats(1, {}) == std::array{false, true, false, true});
  CHECK(what_repeats({}, 2) == std::array{false, true, true, true});
  CHECK(what_repeats(1, 2) == std::array{false, true, true, true});
  CHECK(what_repeats(0, 0) == std::array{false, true, true, true});
}

TEST_CASE_METHOD(Fresh, "seeded values are TensorFlow's", "[gpu]") {
  const auto pair_for = [](tf::Seed seed) { return *tf::detail::seeds_for(tf::detail::default_store(), seed); };
  using Pair = std::array<std::uint64_t, 2>;
  CHECK(pair_for(2) == Pair{87654321, 2});
  tf::set_random_seed(0);
  CHECK(pair_for(0) == Pair{0, 2147483647});
  tf::set_random_seed(1);
  CHECK(pair_for(2) == Pair{1, 2});
  CHECK(pair_for({}) == Pair{1, 0});
  CHECK(pair_for({}) == Pair{1, 1});

  const auto x = tf::random_uniform({3}, {.seed = 2});
  CHECK(near(session.run(x), {0.406397, 0.8576, 0.0553958}));
  CHECK(near(session.run(x), {0.168407, 0.889106, 0.535497}));
  CHECK(near(session.run(tf::random_normal({3}, {.seed = 2})), {-1.04678, 0.839705, 1.23584}));
  CHECK(near(session.run(tf::subtract(x, x)), {0, 0, 0}, 0));
  const float largest = session.run(tf::reduce_max(tf::abs(tf::truncated_normal({30000}))))();
  CHECK((largest > 1.99F && largest < 2));
}

TEST_CASE_METHOD(Fresh, "random values do not depend on the number of threads") {
  tf::set_random_seed(4);
  const Shape shape{301, 101};
  const auto x = tf::random_normal(shape);
  const std::vector<tf::Tensor<float>> all{x,
                                           tf::random_uniform(shape),
                                           tf::truncated_normal(shape),
                                           tf::random_gamma(shape, 0.5F),
                                           tf::random_shuffle(x),
                                           tf::nn::dropout(x, 0.5),
                                           tf::cast<float>(tf::random::categorical(x, 7)),
                                           tf::cast<float>(tf::random_uniform<int>(shape, {.maxval = 9}))};
  tf::Session threaded(graph, on_test_device(3));
  for (int run = 0; run < 2; ++run) {
    const bool same = session.run(all) == threaded.run(all);
    CHECK(same);
  }
}

TEST_CASE_METHOD(Fresh, "random integers cover their range and no more") {
  tf::set_random_seed(1);
  const auto x = tf::random_uniform<int>({1000}, {.minval = -2, .maxval = 3});
  CHECK(session.run(tf::reduce_min(x))() == -2);
  CHECK(session.run(tf::reduce_max(x))() == 2);
  const auto wide = tf::random_uniform<std::int64_t>({100}, {.minval = INT64_MIN, .maxval = INT64_MAX});
  CHECK(session.run(tf::reduce_max(wide))() > INT64_MAX / 2);
  CHECK_FAILS(InvalidArgumentError, "is empty", tf::random_uniform<int>({1}, {}));
  CHECK_FAILS(InvalidArgumentError, "does not fit int32", tf::random_uniform<int>({1}, {.maxval = 1LL << 40}));
}

TEST_CASE_METHOD(Fresh, "random_gamma has the right moments") {
  const auto alpha = tf::constant({0.3, 1.0, 4.5});
  const auto beta = tf::constant(2.0);
  const auto x = tf::random_gamma({50000}, alpha, beta, {.seed = 1});
  CHECK(near(session.run(tf::reduce_mean(x, 0)), {0.15, 0.5, 2.25}, 0.01));
  CHECK(near(session.run(tf::reduce_mean(tf::square(x - alpha / beta), 0)), {0.075, 0.25, 1.125}, cancelling(0.02)));
  CHECK(near(session.run(std::get<0>(tf::gradients(tf::reduce_mean(x), beta))), -5.8 / 3 / 4, 0.01));
  CHECK(tf::random_gamma({2}, 1.0, alpha).shape() == Shape{2, 3});
  CHECK(near(session.run(tf::random_gamma({}, tf::constant({-1.0, nan, inf}))), {nan, nan, inf}));
  CHECK(session.run(tf::reduce_min(tf::random_gamma({100}, 1e-4F)))() > 0);
  CHECK_FAILS(UnimplementedError, "no gradient", tf::gradients(x, alpha));
}

TEST_CASE_METHOD(Fresh, "categorical follows its logits") {
  const auto logits = tf::placeholder<double, None, 3>();
  const auto classes = tf::multinomial(logits, 20000, {.seed = 1});
  const auto share_of = [&](int k) { return tf::reduce_mean(tf::cast<double>(tf::equal(classes, k)), 1); };
  const Doubles values{{1000, 1000 + std::log(3.0), -inf}, {0, 5, inf}};
  CHECK(classes.shape() == Shape{None, 20000});
  CHECK(near(session.run(share_of(0), {{logits, values}}), {0.25, 0}, cancelling(0.01)));
  CHECK(near(session.run(share_of(2), {{logits, values}}), {0, 1}, 0));
  CHECK_FAILS(InvalidArgumentError, "NaN", session.run(classes, {{logits, Doubles{{0, nan, 1}}}}));
  CHECK_FAILS(InvalidArgumentError, "all -inf", session.run(classes, {{logits, Doubles{{-inf, -inf, -inf}}}}));
  CHECK_FAILS(InvalidArgumentError, "at least one class", tf::multinomial(tf::zeros({2, 0}), 1));
  CHECK_FAILS(InvalidArgumentError, "cannot be negative", tf::multinomial(logits, -1));
}

TEST_CASE_METHOD(Fresh, "random_shuffle gives every order of whole rows equally often") {
  const auto shuffled = tf::random_shuffle(tf::constant(Ints{{0, 0}, {1, 1}, {2, 2}}), {.seed = 1});
  std::map<std::vector<int>, int> counts;
  for (int run = 0; run < 1200; ++run) {
    const Ints value = session.run(shuffled);
    ++counts[{value.begin(), value.end()}];
  }
  CHECK(counts.size() == 6);
  for (const auto& [order, count] : counts) CHECK((order[0] == order[1] && std::abs(count - 200) < 50));
  CHECK(session.run(tf::random_shuffle(tf::zeros({0, 2}))).size() == 0);
}

TEST_CASE_METHOD(Fresh, "dropout selects, scales and shares its mask with its gradient") {
  tf::set_random_seed(1);
  const auto x = tf::placeholder<float, None, 100>();
  const auto rate = tf::placeholder<float>(Shape{});
  const auto y = tf::nn::dropout(x, {.rate = rate});
  const auto [dx] = tf::gradients(y, x);
  const Floats ones = xt::ones<float>({200, 100});
  const auto [values, slopes] = session.run(std::tuple{y, dx}, {{x, ones}, {rate, 0.75}});
  CHECK(near(values, slopes, 0));
  CHECK(std::abs(std::count(values.begin(), values.end(), 4.0F) - 5000) < 250);
  CHECK(near(session.run(y, {{x, ones}, {rate, 0}}), ones, 0));

  const Floats infinite = session.run(tf::nn::dropout(x * inf, 0.5), {{x, ones}});
  CHECK(std::abs(std::count(infinite.begin(), infinite.end(), 0.0F) - 10000) < 300);
  const Floats rows = session.run(tf::reduce_sum(tf::nn::dropout(x, 0.5, {.noise_shape = {None, 1}}), 1), {{x, ones}});
  const auto dropped = std::count(rows.begin(), rows.end(), 0.0F);
  CHECK((dropped > 70 && dropped < 130 && dropped + std::count(rows.begin(), rows.end(), 200.0F) == 200));

  CHECK(near(session.run(tf::nn::dropout(x, 1), {{x, ones}}), ones, 0));
  CHECK(session.run(tf::reduce_max(tf::nn::dropout(x, rate)), {{x, ones}, {rate, 0.25}})() == 4);

  CHECK_FAILS(InvalidArgumentError, "[0, 1)", tf::nn::dropout(x, 0));
  CHECK_FAILS(InvalidArgumentError, "not both", tf::nn::dropout(x, 0.5, {.rate = 0.5}));
  CHECK_FAILS(InvalidArgumentError, "[0, 1)", session.run(y, {{x, ones}, {rate, nan}}));
  CHECK_FAILS(InvalidArgumentError, "not ()", tf::nn::dropout(x, tf::Tensor<float>(x)));
  CHECK_FAILS(InvalidArgumentError, "broadcast", tf::nn::dropout(x, 0.5, {.noise_shape = {2, 1, 1}}));
}

TEST_CASE_METHOD(Fresh, "orthogonal_initializer gives orthogonal rows or columns") {
  const tf::Initializer initializer = tf::orthogonal_initializer({.gain = 2});
  for (const Shape& shape : {Shape{3, 3}, Shape{3, 11}, Shape{2, 5, 3}}) {
    const auto q = tf::reshape(initializer(shape, tf::DType::float64).as<double>(), {-1, shape[-1]});
    const bool is_wide = shape[-1] > 3;
    const auto product = tf::matmul(q, q, {.transpose_a = !is_wide, .transpose_b = is_wide});
    CHECK(near(session.run(product), {{4, 0, 0}, {0, 4, 0}, {0, 0, 4}}, cancelling(1e-14)));
  }
  CHECK_FAILS(InvalidArgumentError, "two axes", initializer({3}, tf::DType::float32));
}

}  // namespace test
