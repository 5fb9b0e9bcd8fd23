#include <cstdint>
#include <weft/ops/array_ops.hpp>

#include "support/derivatives.hpp"

namespace test {
namespace {

template <class T> tf::Tensor<T> slope_of(const tf::Tensor<T>& y, const tf::Tensor<T>& x) {
  return std::get<0>(tf::gradients(y, x, {.unconnected_gradients = tf::UnconnectedGradients::zero}));
}

}  // namespace

TEST_CASE("products, sums and moments have derivatives of every order") {
  check_derivatives([](const Inputs& x) { return tf::reduce_prod(x[0]); }, {{{2, 2}}});
  check_derivatives([](const Inputs& x) { return tf::reduce_prod(x[0], {-1, 0}); }, {{{2, 2, 2}}});
  check_derivatives([](const Inputs& x) { return tf::reduce_prod(x[0], 0); }, {{{3, 17}}});
  check_derivatives([](const Inputs& x) { return tf::reduce_logsumexp(x[0], 0); }, {{{3, 2}}});
  check_derivatives([](const Inputs& x) { return tf::cumsum(x[0], {.exclusive = true, .reverse = true}); },
                    {{{3, 17}}});
  check_derivatives([](const Inputs& x) { return tf::nn::moments(x[0], 0).variance; }, {{{3, 2}}});
  check_derivatives([](const Inputs& x) { return tf::add_n(x); }, {{{2}, {2}, {2}}});
  check_derivatives([](const Inputs& x) { return tf::floormod(x[0] * 3, x[1]); }, {{{2, 3}, {3}}, 0.5, 2});
}

TEST_CASE("norms and clipping have derivatives of every order") {
  for (const double ord : {1.0, 2.0, 3.0, inf}) {
    check_derivatives([&](const Inputs& x) { return tf::norm(x[0], {.ord = ord, .axis = 1}); }, {{{2, 3}}});
  }
  check_derivatives([](const Inputs& x) { return tf::nn::l2_normalize(x[0], {.axis = 0}); }, {{{3, 2}}});
  check_derivatives([](const Inputs& x) { return tf::clip_by_value(x[0], x[1] - 1, 0.5); }, {{{5}, {}}});
  check_derivatives([](const Inputs& x) { return tf::clip_by_norm(x[0], x[1]); }, {{{4}, {}}, 0.7, 1.2});
  check_derivatives([](const Inputs& x) { return tf::clip_by_global_norm(x, 0.5).list_clipped[0]; }, {{{2}, {3}}});
}

TEST_CASE("losses have derivatives of every order") {
  using tf::losses::Reduction;
  check_derivatives([](const Inputs& x) { return tf::nn::sigmoid_cross_entropy_with_logits(x[0], x[1]); },
                    {{{4}, {4}}});
  check_derivatives([](const Inputs& x) { return tf::losses::huber_loss(x[0], x[1]); }, {{{6}, {6}}});
  check_derivatives(
      [](const Inputs& x) {
        return tf::losses::mean_squared_error(x[0], x[1], {.weights = x[2], .reduction = Reduction::mean});
      },
      {{{2, 2}, {2, 2}, {2, 1}}, 0.5, 2});
  check_derivatives(
      [](const Inputs& x) {
        return tf::nn::softmax_cross_entropy_with_logits_v2(tf::nn::softmax(x[0], {.axis = 0}), x[1], {.axis = 0});
      },
      {{{3, 2}, {3, 2}}});
}

TEST_CASE_METHOD(Fresh, "a product with zeros has the right derivatives at every order", "[gpu]") {
  const auto x = tf::placeholder<double, 3>();
  const auto first = slope_of<double>(tf::reduce_prod(x), x);
  const auto second = slope_of<double>(tf::gather(first, 0), x);
  const auto third = slope_of<double>(tf::gather(second, 1), x);
  for (const Doubles& at : {Doubles{0, 2, 3}, Doubles{0, 0, 3}, Doubles{5, 0, 0}, Doubles{0, 0, 0}}) {
    CHECK(near(session.run(first, {{x, at}}), {at(1) * at(2), at(0) * at(2), at(0) * at(1)}, 0));
    CHECK(near(session.run(second, {{x, at}}), {0, at(2), at(1)}, 0));
    CHECK(near(session.run(third, {{x, at}}), {0, 0, 1}, 0));
  }
}

TEST_CASE_METHOD(Fresh, "norms are right at zero and at both ends of float's range", "[gpu]") {
  const auto x = tf::placeholder<float, None>();
  for (const tf::Tensor<float>& y :
       std::vector<tf::Tensor<float>>{tf::norm(x), tf::norm(x, {.ord = 3}), tf::global_norm({x})}) {
    const auto slope = slope_of<float>(y, x);
    CHECK(near(session.run(slope, {{x, Floats{0, 0}}}), {0, 0}, 0));
    CHECK(near(session.run(slope_of<float>(slope, x), {{x, Floats{0, 0}}}), {0, 0}, 0));
    for (const float size : {1e-19F, 1e-30F, 1e30F}) {
      CHECK(session.run(y, {{x, Floats{0, -size}}})() == size);
      CHECK(near(session.run(slope, {{x, Floats{0, -size}}}), {0, -1}));
    }
    CHECK(near(session.run(y, {{x, Doubles{1, inf}}}), inf));
    CHECK(near(session.run(y, {{x, Doubles{0, nan}}}), nan));
  }
  CHECK(near(session.run(tf::nn::l2_normalize(x), {{x, Floats{3e30F, 4e30F}}}), {0.6, 0.8}));
  CHECK_FAILS(InvalidArgumentError, "positive", tf::norm(x, {.ord = 0}));
  CHECK_FAILS(UnimplementedError, "matrix norm", tf::norm(x, {.ord = 1, .axis = {0, 1}}));
}

TEST_CASE_METHOD(Fresh, "clipping by norm is the identity at zero, and hides no broken value") {
  const auto x = tf::placeholder<double, 3>();
  const auto other = tf::zeros<double>({2});
  for (const tf::Tensor<double>& y : std::vector<tf::Tensor<double>>{
           tf::clip_by_norm(x, 1), tf::clip_by_global_norm({x, other}, 1).list_clipped[0]}) {
    const auto slope = slope_of<double>(y, x);
    CHECK(near(session.run(slope, {{x, Doubles{0, 0, 0}}}), {1, 1, 1}, 0));
    CHECK(near(session.run(slope_of<double>(slope, x), {{x, Doubles{0, 0, 0}}}), {0, 0, 0}, 0));
    CHECK(near(session.run(y, {{x, Doubles{1, inf, 0}}}), {nan, nan, nan}));
    CHECK(near(session.run(y, {{x, Doubles{1, nan, 0}}}), {nan, nan, nan}));
  }
  CHECK(near(session.run(tf::clip_by_norm(other, 0)), {0, 0}));
  CHECK(near(session.run(tf::clip_by_norm(tf::constant({3.0, 4.0}), inf)), {3, 4}));

  // A tensor of zeros still bends the norm that it shares with another.
  const auto slope = slope_of<double>(tf::global_norm({x, other}), other);
  CHECK(near(session.run(slope_of<double>(slope, other), {{x, Doubles{0, 4, 0}}}), {0.25, 0.25}));
}

TEST_CASE_METHOD(Fresh, "clipping and floored division work inside fuse") {
  const auto formula = [](auto x) { return tf::clip_by_value(tf::floormod(x, 3_k) + tf::floordiv(x, 3_k), 0_k, 2_k); };
  CHECK(near(session.run(tf::fuse(formula, tf::constant({-6.0, -1.0, 8.0}))), {0, 1, 2}));
}

TEST_CASE_METHOD(Fresh, "clip_by_global_norm passes an unconnected gradient on") {
  const std::vector<tf::Tensor<double>> xs{tf::constant({3.0, 4.0}), tf::constant(1.0)};
  const auto [clipped, norm] = tf::clip_by_global_norm(tf::gradients(tf::nn::l2_loss(xs[0]), xs), 1);
  CHECK(session.run(norm)() == 5);
  CHECK(near(session.run(clipped[0]), {0.6, 0.8}));
  CHECK(!clipped[1]);
}

TEST_CASE_METHOD(Fresh, "a branch that is not taken adds no NaN to a gradient", "[gpu]") {
  const auto x = tf::constant(Doubles{{inf, 0, -inf}, {nan, 1, 2}, {-inf, -inf, -inf}});
  for (const tf::Tensor<double>& y : std::vector<tf::Tensor<double>>{
           tf::reduce_prod(x, {0, 1}), tf::reduce_prod(x, 1), tf::reduce_logsumexp(x, 1), tf::norm(x, {.axis = 1}),
           tf::norm(x, {.ord = 3, .axis = 1}), tf::clip_by_norm(x, 1), tf::nn::l2_normalize(x),
           tf::nn::moments(x, 1).variance, tf::floormod(x, x), tf::losses::huber_loss(x, x),
           tf::nn::sigmoid_cross_entropy_with_logits(x, x), tf::reduce_max(x, 1),
           tf::nn::softmax_cross_entropy_with_logits_v2(x, x)}) {
    INFO(y.name());
    CHECK(near(session.run(slope_of<double>(tf::where(false, y, 0.0), x)), xt::zeros<double>({3, 3}), 0));
  }
}

TEST_CASE_METHOD(Fresh, "infinite logits give finite answers, and NaN shows", "[gpu]") {
  const auto logits = tf::constant(Doubles{-inf, inf, inf, nan});
  const auto loss = tf::nn::sigmoid_cross_entropy_with_logits(tf::constant(Doubles{0, 1, 0, 0}), logits);
  CHECK(near(session.run(loss), {0, 0, inf, nan}));
  CHECK(near(session.run(slope_of<double>(loss, logits)), {0, 0, 1, nan}));

  const auto masked = tf::constant(Doubles{-inf, 0});
  const tf::Tensor<double> total = tf::reduce_logsumexp(masked);
  CHECK(near(session.run(total), 0.0));
  CHECK(near(session.run(slope_of(total, masked)), {0, 1}));
  const auto entropy = tf::nn::softmax_cross_entropy_with_logits(tf::expand_dims(tf::constant({0.0, 1.0}), 1),
                                                                 tf::expand_dims(masked, 1), {.axis = 0});
  CHECK(near(session.run(entropy), Doubles{0}));
  CHECK(near(session.run(slope_of(entropy, masked)), {0, 0}));

  const auto broken = tf::constant(Doubles{0, nan, 1});
  CHECK(near(session.run(tf::reduce_logsumexp(broken)), nan));
  CHECK(near(session.run(tf::reduce_prod(broken)), nan));
  CHECK(near(session.run(tf::norm(broken, {.ord = inf})), nan));
  CHECK(near(session.run(tf::losses::huber_loss(tf::zeros_like(broken), broken)), nan));
}

TEST_CASE_METHOD(Fresh, "the Huber loss is a parabola at zero error") {
  const auto x = tf::constant(0.0);
  const auto slope = slope_of<double>(tf::losses::huber_loss(tf::constant(0.0), x), x);
  CHECK(session.run(slope_of<double>(slope, x))() == 1);
}

TEST_CASE_METHOD(Fresh, "losses are weighted and reduced as asked") {
  using enum tf::losses::Reduction;
  const auto x = tf::constant(Doubles{1, 2, 3});
  const auto loss = [&](const tf::losses::LossOptions& options) {
    return session.run(tf::losses::mean_squared_error(tf::zeros_like(x), x, options));
  };
  const auto weights = tf::constant(Floats{0, 1, 4});
  CHECK(near(loss({.weights = weights}), 20.0));
  CHECK(near(loss({.weights = weights, .reduction = mean}), 8.0));
  CHECK(near(loss({.weights = weights, .reduction = sum_over_batch_size}), 40.0 / 3));
  CHECK(near(loss({.weights = 0}), 0.0));
  CHECK_FAILS(InvalidArgumentError, "rank", loss({.weights = tf::ones({1, 3})}));
}

TEST_CASE_METHOD(Fresh, "long running sums and norms keep their digits") {
  constexpr int count = 1 << 25;
  const auto ones = tf::ones({count});
  CHECK(session.run(tf::gather(tf::cumsum(ones), count - 1))() == count);
  CHECK(session.run(tf::nn::l2_loss(ones))() == count / 2.0);
  CHECK(near(session.run(tf::norm(ones)), std::sqrt(count), 1e-6));
}

TEMPLATE_TEST_CASE("integer division and powers are never undefined", "", std::int32_t, std::int64_t) {
  constexpr TestType least = std::numeric_limits<TestType>::min();
  Fresh fresh;
  tf::Session& session = fresh.session;
  const auto x = tf::constant(least);
  CHECK(session.run(tf::floordiv(x, -1))() == least);
  CHECK(session.run(tf::floormod(x, -1))() == 0);
  CHECK(session.run(tf::floormod(-1, x))() == -1);
  CHECK(session.run(tf::pow(x, 2))() == 0);
  CHECK(session.run(tf::pow(x - x, 0))() == 1);
  CHECK_FAILS(InvalidArgumentError, "division by zero", session.run(tf::floordiv(x, 0)));
  CHECK_FAILS(InvalidArgumentError, "division by zero", session.run(tf::floormod(x, 0)));
  CHECK_FAILS(InvalidArgumentError, "negative power", session.run(tf::pow(2, x)));
}

}  // namespace test
