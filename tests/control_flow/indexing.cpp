#include "support/derivatives.hpp"

namespace test {
namespace {

using Real = tf::Tensor<double>;

/// Runs `h = tanh(h + read(i))` for some indices, and gives every `h`.
Real recurrence(const std::function<Real(const tf::Tensor<int>&)>& read, const Ints& indices) {
  const auto step = [&](const Real& h, const tf::Tensor<int>& i) { return Real(tf::tanh(h + read(i))); };
  return tf::scan(step, tf::constant(indices), tf::zeros<double>({2}));
}

Real of_shape(const Real& x, const Shape& shape) {
  x.set_shape(shape);
  return x;
}

}  // namespace

TEST_CASE("look-ups and slices in a loop have gradients of every order") {
  const Ints indices{2, 0, 2, 7};
  // With a known shape the rows leave the loop joined, and otherwise they are added to a sum in place.
  for (const Shape& shape : {Shape{8, 2}, Shape{None, 2}}) {
    const auto rows = [&](const Inputs& v) {
      const Real x = of_shape(v[0], shape);
      return recurrence([&](auto i) { return Real(tf::gather(x, i) * tf::gather(x, 7 - i)); }, indices);
    };
    check_derivatives(rows, {{{8, 2}}});
  }
  const auto mixed = [&](const Inputs& v) {
    const auto read = [&](auto i) {
      return Real(tf::gather(v[0], i, {.axis = 1}) * tf::reshape(tf::slice(v[0], {0, 3}, {2, 1}), {2}) +
                  tf::reduce_mean(v[0], 1));
    };
    return recurrence(read, indices);
  };
  check_derivatives(mixed, {{{2, 8}}});
}

TEST_CASE("rows of a gradient pass through branches in a loop, whether the other branch is dense or has none") {
  const auto nested = [](const Inputs& v) {
    const Real x = of_shape(v[0], {4, 2});
    const auto read = [&](auto i) {
      const auto otherwise = [&] {
        return tf::cond(i == 0, [&] { return Real(tf::reduce_mean(x * x, 0)); }, [] { return tf::ones<double>({2}); });
      };
      return tf::cond(i > 1, [&] { return Real(tf::sin(tf::gather(x, i))); }, otherwise);
    };
    return recurrence(read, {3, 0, 1, 3, 2});
  };
  check_derivatives(nested, {{{4, 2}}});
}

TEST_CASE_METHOD(Fresh, "the gradients of many look-ups and slices are added in one buffer", "[cpu]") {
  std::mt19937 random(2);
  const auto x = tf::placeholder<double, 64, 32>();
  Real loss = tf::constant(0.0);
  for (int i = 0; i < 30; ++i) {
    const auto at = static_cast<int>(random() % 32);
    loss =
        loss + tf::reduce_sum(tf::sin(i % 3 == 0 ? tf::gather(x, at, {.axis = i % 2}) : tf::slice(x, {at, 3}, {2, 5})));
  }
  const Real slope = std::get<0>(tf::gradients(loss, x));
  const tf::Feeds feeds{{x, uniform(random, {64, 32})}};
  const tf::Explanation plan = session.explain(slope, feeds);
  const auto scatters_to_zeros = [](const tf::PlannedKernel& kernel) {
    return kernel.types.back() == "GatherGrad" || kernel.types.back() == "SliceGrad";
  };
  CHECK(std::count_if(plan.kernels.begin(), plan.kernels.end(), scatters_to_zeros) == 1);
  CHECK(plan.arena_bytes < sizeof(double) * 64 * 32);
  CHECK(
      near(session.run(slope, feeds), tf::Session({.threads = 1, .fuse = false}).run(slope, feeds), cancelling(1e-13)));
}

TEST_CASE_METHOD(Fresh, "a loop's gradient makes no tensor of the indexed one's size in each step", "[cpu]") {
  const tf::Variable by_rows(tf::ones<double>({50, 2})), by_columns(tf::ones<double>({2, 50}));
  const auto read = [&](auto i) { return Real(tf::gather(by_rows, i) + tf::gather(by_columns, i, {.axis = 1})); };
  const auto step = tf::train::GradientDescentOptimizer(0.1).minimize(tf::reduce_sum(recurrence(read, {4, 9, 4})));
  initialize();
  int in_place = 0;
  for (const tf::ProfiledKernel& kernel : session.profile(step).kernels) {
    if (kernel.calls != 3 || kernel.outputs.empty() || kernel.outputs[0].num_elements() != 100) continue;
    CHECK(kernel.types == std::vector<std::string>{"GatherGrad", "AddV2"});
    ++in_place;
  }
  CHECK(in_place == 1);
}

}  // namespace test
