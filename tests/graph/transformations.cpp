#include <xtensor/views/xview.hpp>

#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "support/derivatives.hpp"

namespace test {
namespace {

using Real = tf::Tensor<double>;
using OfExample = std::function<Real(const Real&)>;

/// Functions of a (2, 3) example, which between them meet every batching rule.
std::map<std::string, OfExample> example_functions(std::mt19937& random) {
  const auto fixed = [&](const Shape& shape) -> Real { return tf::constant(uniform(random, shape)); };
  const Real w = fixed({3, 4}), stack = fixed({5, 3, 2}), bias = fixed({3}), filter = fixed({2, 2, 1, 2});
  return {
      {"broadcasts",
       [=](const Real& x) -> Real { return tf::tanh(x) * tf::reduce_sum(x) + tf::transpose(stack, {0, 2, 1}); }},
      {"constant", [=](const Real& x) -> Real { return bias * tf::cast<double>(tf::size(x)); }},
      {"products",
       [=](const Real& x) -> Real { return tf::matmul(tf::matmul(x, w), tf::matmul(x, w), {.transpose_a = true}); }},
      {"stacked products", [=](const Real& x) -> Real { return tf::matmul(stack, tf::nn::bias_add(x, bias)); }},
      {"own bias", [](const Real& x) -> Real { return tf::nn::bias_add(x, tf::reduce_max(x, 0)); }},
      {"reductions",
       [](const Real& x) -> Real { return tf::reduce_mean(x, -1, {.keepdims = true}) * tf::reduce_prod(x); }},
      {"views", [](const Real& x) -> Real { return tf::reverse(tf::slice(tf::transpose(x), {1, 0}, {2, 2}), 1); }},
      {"shapes", [](const Real& x) -> Real { return tf::tile(tf::expand_dims(tf::reshape(x, {-1}), 0), {2, 2}); }},
      {"broadcast_to", [](const Real& x) -> Real { return tf::broadcast_to(x, {4, 2, 3}); }},
      {"joins", [=](const Real& x) -> Real { return tf::stack({tf::unstack(x)[1], bias}, -1); }},
      {"cumsum",
       [](const Real& x) -> Real { return tf::matrix_band_part(tf::cumsum(tf::pad(x, {{1, 0}, {0, 1}})), 1, 0); }},
      {"look-ups",
       [=](const Real& x) -> Real {
         return tf::reduce_sum(tf::gather(w, tf::argmax(x, 1))) * tf::gather(x, tf::argmin(x, 1), {.axis = 1});
       }},
      {"subscripts",
       [](const Real& x) -> Real { return tf::one_hot<double>(tf::argmax(x[0]), 3) * x[-1][tf::argmin(x[0])]; }},
      {"cross entropy",
       [](const Real& x) -> Real {
         return tf::nn::sparse_softmax_cross_entropy_with_logits(tf::argmin(x, 1), tf::nn::softmax(x));
       }},
      {"images",
       [=](const Real& x) -> Real {
         return tf::nn::avg_pool(tf::nn::conv2d(tf::reshape(x, {1, 2, 3, 1}), filter), 2, 1, tf::Padding::same);
       }},
      {"own filter",
       [](const Real& x) -> Real {
         return tf::nn::conv2d(tf::reshape(x, {1, 2, 3, 1}), tf::reshape(x, {1, 2, 1, 3}));
       }},
      {"branch",
       [](const Real& x) -> Real {
         return tf::cond(tf::reduce_sum(x) > 0, [&] { return Real(x * x); }, [&] { return x; });
       }},
      {"selection",
       [](const Real& x) -> Real {
         return tf::reduce_sum(tf::gather(tf::reshape(x, {-1}), tf::where(tf::reshape(x, {-1}) > 0)));
       }},
  };
}

Real slope_of(const Real& y, const Real& x) {
  return std::get<0>(tf::gradients(tf::sin(y), x, {.unconnected_gradients = tf::UnconnectedGradients::zero}));
}

}  // namespace

TEST_CASE_METHOD(Fresh, "vectorized_map gives what a call for each example does, for functions and their gradients") {
  std::mt19937 random(5);
  const Doubles examples = uniform(random, {4, 2, 3});
  for (const auto& entry : example_functions(random)) {
    session = tf::Session({.threads = 1});  // one would warn of a graph that keeps growing
    const OfExample function = entry.second, gradient = [&](const Real& x) { return slope_of(function(x), x); };
    for (const Shape& known : {Shape{4, 2, 3}, Shape{None, 2, None}}) {
      for (const OfExample* mapped : {&function, &gradient}) {
        INFO(entry.first << (mapped == &gradient ? ", gradient" : "") << ", shape " << known);
        const Real batch = tf::placeholder<double>(known), one = tf::placeholder<double>({2, 3});
        const Real all = tf::vectorized_map(*mapped, batch), each = (*mapped)(one);
        const auto [values, slopes] = session.run({all, slope_of(all, batch)}, {{batch, examples}});
        for (int i = 0; i < 4; ++i) {
          const auto [value, slope] = session.run({each, slope_of(each, one)}, {{one, Doubles(xt::view(examples, i))}});
          CHECK(near(Doubles(xt::view(values, i)), value, cancelling(1e-12)));
          CHECK(near(Doubles(xt::view(slopes, i)), slope, cancelling(1e-12)));
        }
        if (known[0] == None) CHECK(session.run(all, {{batch, xt::zeros<double>({0, 2, 3})}}).size() == 0);
      }
    }
  }
}

TEST_CASE_METHOD(Fresh, "a perceptron's gradients for each example need no loop, and add up to the batch's") {
  std::mt19937 random(6);
  const Real x = tf::constant(uniform(random, {5, 1, 3}));
  const auto labels = tf::expand_dims(tf::constant({0, 1, 1, 0, 1}), 1);
  const auto model = tf::make_template("model", [](const Real& in, const tf::Tensor<int>& label) -> Real {
    const Real logits = tf::layers::dense(tf::nn::relu(tf::layers::dense(in, 4)), 2);
    return tf::nn::sparse_softmax_cross_entropy_with_logits(label, logits);
  });
  const Real losses = model(x, labels);
  const auto total = tf::gradients(losses, model.variables<double>());
  const auto of_example = [&](const auto& pair) {
    return tf::gradients(std::apply(model, pair), model.variables<double>());
  };
  const auto each = tf::vectorized_map(of_example, std::tuple{x, labels});
  initialize();
  CHECK(session.explain(each).planned_later.empty());
  CHECK(each[0].shape() == Shape{5, 3, 4});
  for (std::size_t i = 0; i < 4; ++i)
    CHECK(near(session.run(tf::reduce_sum(each[i], 0)), session.run(total[i]), cancelling(1e-12)));
}

TEST_CASE_METHOD(Fresh, "vectorized_map nests, draws for each example, and repeats effects") {
  const Real x = tf::constant(Doubles{{1, 2}, {3, 4}});
  const auto outer = [](const Real& row) {
    return tf::vectorized_map([&](const Real& a) -> Real { return a * row; }, row);
  };
  CHECK(near(session.run(tf::vectorized_map(outer, x)), {{{1, 2}, {2, 4}}, {{9, 12}, {12, 16}}}));

  const Doubles drawn =
      session.run(tf::vectorized_map([](const Real& /*row*/) { return tf::random_uniform<double>({}); }, x));
  CHECK(drawn(0) != drawn(1));

  tf::Variable<double> sum(0.);
  initialize();
  CHECK(near(
      session.run(tf::vectorized_map([&](const Real& row) -> Real { return sum.assign_add(tf::reduce_sum(row)); }, x)),
      {3, 10}));
}

TEST_CASE_METHOD(Fresh, "vectorized_map refuses tensors without equally many examples") {
  const auto add = [](const auto& pair) -> Real { return std::get<0>(pair) + std::get<1>(pair); };
  const Real three = tf::ones<double>({3}), some = tf::placeholder<double>({None});
  CHECK_FAILS(InvalidArgumentError, "3 and 1 examples",
              session.run(tf::vectorized_map(add, std::tuple{three, some}), {{some, {1}}}));
  CHECK_FAILS(InvalidArgumentError, "first axis",
              tf::vectorized_map([](const Real& x) { return x; }, tf::constant(1.)));
}

TEST_CASE_METHOD(Fresh, "jvp is the Jacobian times the tangent") {
  std::mt19937 random(7);
  const Real x = tf::constant(uniform(random, {2, 3})), tangent = tf::constant(uniform(random, {2, 3}));
  for (const auto& [name, function] : example_functions(random)) {
    INFO(name);
    session = tf::Session({.threads = 1});
    const Real y = function(x);
    const Real product = tf::reduce_sum(tf::jacobian(y, x) * tangent, {-2, -1});
    CHECK(near(session.run(tf::jvp(y, x, tangent)), session.run(product), cancelling(1e-12)));
  }
  check_derivatives([](const Inputs& in) { return tf::jvp(tf::nn::softmax(in[0]), in[0], in[1]); }, {{{2, 3}, {2, 3}}});
}

TEST_CASE_METHOD(Fresh, "jvp takes structures, and stays finite where a branch is not taken") {
  const Real a = tf::constant(Doubles{-1, 4}), b = tf::constant(3.);
  const auto [root, product] =
      tf::jvp(std::tuple{tf::where(a > 0, tf::sqrt(a), a), a * b}, std::tuple{a, b}, std::tuple{Doubles{1, 2}, 10.});
  CHECK(near(session.run(root), {1, 0.5}));
  CHECK(near(session.run(product), {-7, 46}));
  CHECK(near(session.run(tf::jvp(a, a, a)), {-1, 4}));
  CHECK(near(session.run(tf::jvp(a, b, 1.)), {0, 0}));
  CHECK_FAILS(InvalidArgumentError, "the tangent of", tf::jvp(a * a, a, Doubles{1, 2, 3}));
}

}  // namespace test
