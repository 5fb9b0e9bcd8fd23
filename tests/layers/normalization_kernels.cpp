#include <weft/ops/batch_norm_op.hpp>
#include <weft/ops/layer_norm_op.hpp>

#include "support/composite.hpp"
#include "support/derivatives.hpp"

namespace test {

/// An input, a gamma and a beta. Some inputs are far from 0, some are empty, and some hold a NaN.
template <class T> tf::detail::Edges normalized_operands(Trial<T>& trial, int number) {
  const int columns = trial.pick(1, number % 8 == 1 ? 1100 : 40);
  const int rows = number % 8 == 0 ? trial.pick(300, 2500) : number == 2 ? 0 : trial.pick(1, 20);
  const double centre = trial.chance(3) ? 1000 : 0;
  auto x = uniform<T>(trial.random, trial.chance(2) ? Shape{rows, columns} : Shape{2, rows, columns}, centre - 2,
                      centre + 2);
  if (number % 8 == 3) x.flat(trial.random() % x.size()) = static_cast<T>(nan);
  const std::vector operands{trial.operand(x), trial.noise({columns}), trial.noise({columns})};
  operands[0].set_shape(Shape::unknown(static_cast<int>(x.dimension())).with(-1, columns));
  return tf::detail::edges_of(operands, {});
}

TEMPLATE_TEST_CASE("the kernels of batch normalization equal its definition", "[gpu]", float, double) {
  std::mt19937 random(31);
  for (int i = 0; i < 24; ++i) {
    Trial<TestType> trial(random);
    const tf::detail::BatchNorm attrs{0.01, i % 3 != 0};
    tf::detail::Edges inputs = normalized_operands(trial, i);
    if (const tf::Dim columns = inputs[0]->shape[-1]; attrs.has_flag) {
      inputs.push_back(tf::detail::edge_of(trial.noise({columns})));
      inputs.push_back(tf::detail::edge_of(trial.operand(uniform<TestType>(random, {columns}, 0.5, 2))));
      inputs.push_back(tf::detail::edge_of(tf::constant(i % 3 == 1)));
    }
    INFO("trial " << i);
    trial.check(tf::detail::add_op<tf::Tensor<TestType>>(tf::detail::op_for<TestType>(attrs), inputs, {}));
  }
}

TEMPLATE_TEST_CASE("the kernels of layer normalization equal its definition", "[gpu]", float, double) {
  std::mt19937 random(32);
  for (int i = 0; i < 24; ++i) {
    Trial<TestType> trial(random);
    INFO("trial " << i);
    trial.check(tf::detail::add_op<tf::Tensor<TestType>>(tf::detail::op_for<TestType>(tf::detail::LayerNorm{0.01}),
                                                         normalized_operands(trial, i), {}));
  }
}

TEST_CASE("the normalizations' kernels have derivatives of higher order") {
  const auto of = [](bool by_batch) {
    return [by_batch](const Inputs& in) -> tf::Tensor<double> {
      const tf::Tensor<double> x = tf::reshape(in[0], {3, 4});
      return by_batch ? tf::layers::batch_normalization(x, {.training = true}) : tf::layers::layer_normalization(x);
    };
  };
  check_derivatives(of(true), {{{12}}});
  check_derivatives(of(false), {{{12}}});
}

TEST_CASE_METHOD(Fresh, "the batch normalization kernel keeps the digits of large, nearly equal values") {
  // No float lies between the two values, and the first row of the last column is far from the others.
  Floats values = Floats::from_shape({20'000, 4});
  for (std::size_t i = 0; i < values.size(); ++i)
    values.flat(i) = std::array{i % 8 == 0 ? 1e8F : 1e8F + 8, 1234.567F, 0.1F, i == 3 ? 1e4F : 0.F}[i % 4];
  const tf::Tensor<float> y =
      tf::layers::batch_normalization(tf::constant(values), {.epsilon = 1e-9, .training = true});
  initialize();
  CHECK(y.op().type() == "BatchNorm");
  CHECK(near(session.run(y[0]), {-1, 0, 0, std::sqrt(19'999.0)}));
}

TEST_CASE_METHOD(Fresh, "a row that gets no gradient passes none back through layer normalization, even from NaN") {
  const tf::Tensor<double> x = tf::constant(Doubles{{nan, 1}, {1, 3}});
  const tf::Tensor<double> y = tf::layers::layer_normalization(x, {.epsilon = 3});
  const auto [dx] = tf::gradients(y[1][1], x);
  initialize();
  CHECK(near(session.run(dx), {{0, 0}, {-0.1875, 0.1875}}));
}

}  // namespace test
