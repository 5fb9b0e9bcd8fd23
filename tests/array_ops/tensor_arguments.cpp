#include "support/derivatives.hpp"

namespace test {
namespace {

bool has_dynamic_op(const tf::Graph& graph) {
  const std::vector<tf::Operation> ops = graph.get_operations();
  return std::any_of(ops.begin(), ops.end(), [](const tf::Operation& op) { return node_of(op).traits().dynamic; });
}

/// A scalar that only a run knows.
tf::Tensor<int> at_run_time(int value) { return tf::placeholder_with_default(tf::constant(value), Shape{}); }

}  // namespace

TEST_CASE_METHOD(Fresh, "static sizes survive shapes that are computed, which end no stage") {
  const auto x = tf::placeholder<float, None, 4, 6>();
  const auto sizes = tf::shape(x);
  const auto batch = sizes[0];
  CHECK(tf::reshape(x, {batch, -1}).shape() == Shape{None, 24});
  CHECK(tf::reshape(x, {-1, sizes[1] * sizes[2]}).shape() == Shape{None, 24});
  CHECK(tf::reshape(x, tf::concat({tf::slice(sizes, {0}, {2}), tf::constant({2, 3})}, 0)).shape() ==
        Shape{None, 4, 2, 3});
  CHECK(tf::reshape(x, tf::stack({batch, tf::floordiv(sizes[-1], 2), tf::constant(-1)})).shape() == Shape{None, 3, 8});
  CHECK(tf::zeros(tf::gather(sizes, {2, 0})).shape() == Shape{6, None});
  CHECK(tf::ones<int>({tf::unstack(sizes)[1]}).shape() == Shape{4});
  CHECK(tf::fill({tf::reduce_prod(tf::split(sizes, {1, 2})[1]), tf::rank(x)}, 1.0F).shape() == Shape{24, 3});
  CHECK(tf::broadcast_to(x[0][0], {batch, 6}).shape() == Shape{None, 6});
  CHECK(tf::tile(x[0], {batch, 2}).shape() == Shape{None, 12});
  CHECK(tf::pad(x, {{0, 0}, {sizes[1], 1}, {0, 0}}).shape() == Shape{None, 9, 6});
  CHECK(tf::range(1, sizes[2]).shape() == Shape{5});
  CHECK(tf::one_hot({0, 1}, sizes[1]).shape() == Shape{2, 4});
  CHECK(tf::one_hot({0, 1}, batch).shape() == Shape{2, None});
  CHECK(tf::nn::top_k(x, sizes[1]).values.shape() == Shape{None, 4, 4});
  CHECK(tf::random_normal({batch, tf::maximum(sizes[1], 5)}).shape() == Shape{None, 5});
  CHECK(tf::slice(x, {0, 1, 0}, {batch, -1, 2}).shape() == Shape{None, 3, 2});
  CHECK(!has_dynamic_op(graph));

  const auto flat = tf::reshape(x, {batch, -1});
  for (const int rows : {3, 0})
    CHECK(Shape(session.run(flat, {{x, Floats(xt::zeros<float>({rows, 4, 6}))}}).shape()) == Shape{rows, 24});
  CHECK_FAILS(InvalidArgumentError, "may not be fed", session.run(batch, {{batch, 2}}));
  CHECK_FAILS(InvalidArgumentError, "cannot reshape", tf::reshape(x, {batch, 5, -1}));
  CHECK_FAILS(InvalidArgumentError, "cannot be negative", tf::reshape(x, {batch, -1, -1}));
  CHECK_FAILS(InvalidArgumentError, "tensor_arguments.cpp", tf::zeros({batch, -1}));
  CHECK_FAILS(InvalidArgumentError, "tensor_arguments.cpp", tf::zeros({at_run_time(1), -1}));
}

TEST_CASE_METHOD(Fresh, "a size that is worked out early loses no control dependency") {
  const tf::Variable<int> runs(0);
  const auto size = [&] {
    const tf::ControlDependencies counted({runs.assign_add(1)});
    const auto two = tf::constant(2);
    CHECK(tf::zeros({two + 1}).shape() == Shape{3});
    return tf::identity(two);
  }();
  initialize();
  CHECK(near(session.run(tf::zeros({size})), {0, 0}));
  CHECK(session.run(runs)() == 1);
}

TEST_CASE_METHOD(Fresh, "sizes may depend on data") {
  const auto x = tf::constant(Floats{{1, 2, 3}, {4, 5, 6}});
  const auto one = at_run_time(1), two = at_run_time(2);
  CHECK(tf::reshape(x, {3, two}).shape() == Shape{3, 2});
  CHECK(near(session.run(tf::reshape(x, {-1, two})), {{1, 2}, {3, 4}, {5, 6}}));
  CHECK(near(session.run(tf::fill({one, tf::cast<std::int64_t>(two)}, 7)), {{7, 7}}));
  CHECK(near(session.run(tf::tile(x, {one, two})), {{1, 2, 3, 1, 2, 3}, {4, 5, 6, 4, 5, 6}}));
  CHECK(near(session.run(tf::one_hot({1, 2}, two)), {{0, 1}, {0, 0}}));
  CHECK(near(session.run(tf::nn::top_k(x, two).values), {{3, 2}, {6, 5}}));
  const auto padded = tf::pad(x, {{0, 0}, {two, one}}, {.constant_values = 9});
  CHECK(padded.shape() == Shape{2, None});
  CHECK(near(session.run(padded), {{9, 9, 1, 2, 3, 9}, {9, 9, 4, 5, 6, 9}}));
  CHECK(near(session.run(tf::pad(x[0], {{two, one}}, {.mode = tf::PadMode::reflect})), {3, 2, 1, 2, 3, 2}));
  CHECK(tf::pad(x, tf::constant(Ints{{1, 0}, {0, 2}})).shape() == Shape{3, 5});

  CHECK_FAILS(InvalidArgumentError, "cannot be negative", session.run(tf::tile(x, {-one, 1})));
  CHECK_FAILS(InvalidArgumentError, "multiples has 1 entries", tf::tile(x, {two}));
  CHECK_FAILS(InvalidArgumentError, "cannot be negative", session.run(tf::one_hot({0}, -one)));
  CHECK_FAILS(InvalidArgumentError, "cannot take 4", session.run(tf::nn::top_k(x, two * two).values));
  CHECK_FAILS(InvalidArgumentError, "cannot be negative", session.run(tf::pad(x[0], {{-one, 0}})));
  CHECK_FAILS(InvalidArgumentError, "cannot mirror 3",
              session.run(tf::pad(x[0], {{0, one + two}}, {.mode = tf::PadMode::reflect})));
  CHECK_FAILS(InvalidArgumentError, "paddings has 1 entries", tf::pad(x, {{one, 0}}));
}

TEST_CASE("ops whose sizes depend on data have gradients of every order") {
  const auto all = [](const Inputs& in) {
    const auto one = at_run_time(1), two = at_run_time(2);
    const auto tiled = tf::tile(tf::reshape(in[0], {tf::shape(in[0])[1], -1}), {two, one});
    const auto mirrored = tf::pad(tiled, {{one, 0}, {two, one}}, {.mode = tf::PadMode::symmetric});
    return tf::pad(tf::nn::top_k(in[0], two).values, {{two, 3}, {one, two}}, {.constant_values = 2}) * mirrored;
  };
  check_derivatives(all, {{{2, 3}}});
}

TEST_CASE_METHOD(Fresh, "random ops draw the same values however their arguments are given") {
  const auto three = at_run_time(3);
  const auto same = [](const auto& a, const auto& b) {
    return a.dtype() == b.dtype() && near(tf::Session().run(a), Doubles(tf::Session().run(b)));
  };
  const auto uniform = tf::random_uniform({2, 3}, {.minval = -1, .maxval = 4, .seed = 5});
  CHECK(same(tf::random_uniform({2, 3}, -1, 4, {.seed = 5}), uniform));
  CHECK(same(tf::random_uniform({2, three}, tf::constant(-1.0F), 4, {.seed = 5}), uniform));
  CHECK(same(tf::random_uniform_initializer(-1, 4, 5)({2, 3}, tf::DType::float32).as<float>(), uniform));
  const auto whole = tf::random_uniform<int>({3}, {.minval = 1, .maxval = 3, .seed = 5});
  CHECK(same(tf::random_uniform<int>({three}, 1, 3, {.seed = 5}), whole));
  CHECK(same(tf::random_uniform({3}, 1, three, {.seed = 5}), whole));
  const auto normal = tf::random_normal({2, 3}, {.mean = 1, .stddev = 2, .seed = 5});
  CHECK(same(tf::random_normal(tf::shape(normal), 1, 2, {.seed = 5}), normal));
  CHECK(same(tf::random_normal({2, 3}, tf::ones({3}), 2, {.seed = 5}), normal));
  CHECK(same(tf::random_normal_initializer(1, 2, 5)({2, 3}, tf::DType::float32).as<float>(), normal));
  const auto truncated = tf::truncated_normal({3}, {.mean = 1, .stddev = 2, .seed = 5});
  CHECK(same(tf::truncated_normal({three}, 1, tf::constant(2.0F), {.seed = 5}), truncated));
  CHECK(same(tf::truncated_normal_initializer(1, 2, 5)({3}, tf::DType::float32).as<float>(), truncated));
  CHECK(same(tf::random_gamma({three}, 2.0F, {.seed = 5}), tf::random_gamma({3}, 2.0F, {.seed = 5})));
  CHECK(
      same(tf::multinomial(tf::zeros({2, 9}), three, {.seed = 5}), tf::multinomial(tf::zeros({2, 9}), 3, {.seed = 5})));
  const auto drawn = [](const tf::Initializer& initializer) {
    return initializer({2, 3}, tf::DType::float32).as<float>();
  };
  CHECK(same(drawn(tf::variance_scaling_initializer(2, tf::Fan::in, tf::Distribution::uniform, 5)),
             drawn(tf::he_uniform_initializer(5))));

  CHECK_FAILS(InvalidArgumentError, "[3, 3) is empty", session.run(tf::random_uniform({1}, 3, three)));
  CHECK_FAILS(InvalidArgumentError, "must be scalars", tf::random_uniform({1}, 0, tf::constant({1, 2})));
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::random_uniform<int>({1}, 0, 2.5));
}

TEST_CASE_METHOD(Fresh, "bounds that are tensors keep the open end, and get gradients") {
  const auto low = tf::constant(1000.0F);
  const auto values = tf::random_uniform({200'000}, low, low + 1, {.seed = 1});
  const auto [least, most] = session.run(std::tuple{tf::reduce_min(values), tf::reduce_max(values)});
  CHECK((least() >= 1000 && most() < 1001));
  const auto sample = tf::random_normal({4}, 0, low);
  const auto [slope] = tf::gradients(sample, low);
  const auto [got, want] = session.run(std::tuple{slope, tf::reduce_sum(sample / low)});
  CHECK(near(got, want));
}

}  // namespace test
