#include "support/test.hpp"

// Code means the same inside a branch or loop as outside.
namespace test::in_bodies {

using Tensor = tf::Tensor<double>;
using Code = std::function<Tensor()>;

Tensor in_branch(const Code& code) {
  return tf::cond(tf::constant(true), code, [] { return Tensor(tf::constant(0.0)); });
}

Tensor in_loop(const Code& code) {
  const auto body = [&](tf::Scalar<int> i, const Tensor& /*last*/) {
    return std::tuple{tf::Scalar<int>(i + 1), code()};
  };
  return std::get<1>(
      tf::while_loop([](auto i, auto /*last*/) { return i < 1; }, body, std::tuple{0, Tensor(tf::constant(0.0))}));
}

/// Each of these builds a scalar in some place.
const std::vector<std::function<Tensor(const Code&)>>& places() {
  static const std::vector<std::function<Tensor(const Code&)>> all{
      [](const Code& code) { return code(); }, in_branch, in_loop,
      [](const Code& code) { return in_loop([&] { return in_branch(code); }); },
      [](const Code& code) { return in_branch([&] { return in_loop(code); }); }};
  return all;
}

TEST_CASE("moving statistics move with a step that is taken, and only then") {
  for (const auto& place : places()) {
    Fresh fresh;
    const Tensor x = tf::placeholder<double>({None, 1});
    const Tensor loss =
        place([&] { return tf::reduce_sum(tf::layers::batch_normalization(x, {.momentum = 0.5, .training = true})); });
    tf::train::GradientDescentOptimizer optimizer(0.1);
    const auto step = optimizer.minimize(loss, {.skip_non_finite = true}),
               frozen = optimizer.minimize(loss, {.update_statistics = false});
    const auto by_hand = tf::group(tf::get_collection<tf::Operation>(tf::GraphKeys::update_ops));
    fresh.initialize();
    const auto mean_after = [&](const auto& fetch, double first) {
      fresh.session.run(fetch, {{x, std::vector{first, 10.0}}});
      return fresh.session.run(tf::global_variables<double>(".*moving_mean")[0])(0);
    };
    CHECK(mean_after(loss, 6) == 0);
    CHECK(mean_after(frozen, 6) == 0);
    CHECK(mean_after(step, 6) == 4);
    CHECK(mean_after(step, nan) == 4);
    CHECK(mean_after(std::tuple{loss, by_hand}, 6) == 6);
  }
}

TEST_CASE("only the rows of an embedding that were looked up take a step") {
  for (const auto& place : places()) {
    Fresh fresh;
    const tf::Variable table(Doubles{1, 1, 1});
    const tf::Tensor<int> id = tf::placeholder<int>({1});
    const Tensor slope = tf::placeholder<double>(Shape{});
    const auto step = tf::train::MomentumOptimizer(1, 0.5).minimize(
        place([&] { return tf::reduce_sum(tf::gather(table, id) * slope); }));
    fresh.initialize();
    for (const auto& [row, gradient] : {std::pair{0, 1.0}, {1, 1.0}, {1, 0.0}})
      fresh.session.run(step, {{id, std::vector{row}}, {slope, gradient}});
    CHECK(fresh.session.run(table) == Doubles{0, -0.5, 1});
  }
}

TEST_CASE_METHOD(Fresh, "dropout has its gradient in a branch that only some steps of a loop take") {
  const tf::Variable w(Doubles(xt::ones<double>({50})));
  const auto body = [&](tf::Scalar<int> i, const Tensor& h) {
    const auto drop = [&] { return Tensor(tf::nn::dropout(Tensor(h * w), 0.8)); };
    return std::tuple{tf::Scalar<int>(i + 1), tf::cond(tf::equal(tf::floormod(i, 2), 1), drop, [&] { return h; })};
  };
  const Tensor y =
      std::get<1>(tf::while_loop([](auto i, auto /*h*/) { return i < 5; }, body, std::tuple{0, Tensor(w)}));
  const Tensor slope = std::get<0>(tf::gradients(y, w));
  const Tensor curvature = std::get<0>(tf::gradients(slope, w));
  initialize();
  const auto [cubes, first, second] = session.run(std::tuple{y, slope, curvature});
  CHECK(near(first, 3 * cubes));
  CHECK(near(second, 6 * cubes));
  CHECK(std::count(cubes.begin(), cubes.end(), 0) % 50 != 0);
}

TEST_CASE("a chain of else-ifs has a gradient of linear size") {
  const auto size_of_chain = [](int length) {
    Fresh fresh;
    const Tensor x = tf::constant(1.0);
    const tf::Scalar<int> choice = tf::constant(3);
    const std::function<Tensor(int)> from = [&](int i) -> Tensor {
      return i == 0 ? x : tf::cond(choice == i, [&] { return Tensor(x * i); }, [&] { return from(i - 1); });
    };
    CHECK(fresh.session.run(std::get<0>(tf::gradients(from(length), x)))() == 3);
    std::pair<std::size_t, std::size_t> nodes_and_longest_name{fresh.graph.get_operations().size(), 0};
    for (const tf::Operation& op : fresh.graph.get_operations())
      nodes_and_longest_name.second = std::max(nodes_and_longest_name.second, op.name().size());
    return nodes_and_longest_name;
  };
  const auto [nodes, name] = size_of_chain(8);
  const auto [more_nodes, longer_name] = size_of_chain(16);
  CHECK(more_nodes < 5 * nodes / 2);
  CHECK(longer_name < 5 * name / 2);
}

}  // namespace test::in_bodies
