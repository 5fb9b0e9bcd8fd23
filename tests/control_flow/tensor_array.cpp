#include "support/derivatives.hpp"

namespace test {
namespace {

using RealArray = tf::TensorArray<double>;
using Value = tf::Tensor<double>;

/// Carries an array through `steps` steps.
RealArray repeat_on(const RealArray& start, const tf::Tensor<int>& steps,
                    const std::function<RealArray(const tf::Tensor<int>&, const RealArray&)>& step) {
  return std::get<1>(tf::while_loop([&](auto i, auto /*array*/) { return i < steps; },
                                    [&](auto i, auto array) { return std::tuple{i + 1, step(i, array)}; },
                                    std::tuple{0, start}));
}

}  // namespace

TEST_CASE_METHOD(Fresh, "a write to a TensorArray gives a new one, which knows its shapes") {
  const RealArray first = RealArray(3).write(0, Doubles{1, 2}).write(2, Doubles{5, 6});
  const RealArray second = first.write(0, first.read(2) * 10).scatter({1}, Doubles{{3, 4}});
  CHECK(second.stack().shape() == Shape{3, 2});
  CHECK(second.concat().shape() == Shape{6});
  const auto [before, after] = session.run(std::tuple{first.stack(), second.stack()});
  CHECK(near(before, {{1, 2}, {0, 0}, {5, 6}}));
  CHECK(near(after, {{50, 60}, {3, 4}, {5, 6}}));
  CHECK(near(session.run(second.gather({2, 2, 1})), {{5, 6}, {5, 6}, {3, 4}}));
  CHECK(near(session.run(second.concat()), {50, 60, 3, 4, 5, 6}));
  CHECK(session.run(second.size())() == 3);

  const auto words = tf::TensorArray<std::string>(0, {.dynamic_size = true}).write(2, tf::constant("last"));
  CHECK(session.run(words.stack()) == xt::xarray<std::string>{"", "", "last"});
}

TEST_CASE_METHOD(Fresh, "a TensorArray agrees with a vector under random writes and reads") {
  std::mt19937 random(4);
  auto array = tf::TensorArray<int>(0, {.dynamic_size = true, .element_shape = Shape{}});
  std::vector<int> model;
  std::vector<tf::Tensor<int>> stacks;
  std::vector<std::vector<int>> wanted;
  for (int i = 1; i <= 300; ++i) {
    const std::size_t index = random() % (3 * static_cast<std::size_t>(i));
    model.resize(std::max(model.size(), index + 1));
    const std::size_t source = random() % model.size();
    array = array.write(index, i);
    model[index] = i;
    array = array.write(index, array.read(source) + 1);
    model[index] = model[source] + 1;
    if (i % 60 != 0) continue;
    stacks.push_back(array.stack());
    wanted.push_back(model);
  }
  const std::vector<Ints> got = session.run(stacks);
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(std::vector<int>(got[i].begin(), got[i].end()) == wanted[i]);
}

TEST_CASE_METHOD(Fresh, "a TensorArray may be empty, or have elements of different shapes") {
  const auto rows = tf::placeholder<double>("rows");
  const auto count = tf::placeholder<int>("count");
  const RealArray array = repeat_on(RealArray(count, {.element_shape = {None, 2}}), count,
                                    [&](auto i, const RealArray& so_far) { return so_far.write(i, rows); });
  const tf::Feeds none{{rows, Doubles{{1, 2}}}, {count, 0}};
  CHECK(Shape(session.run(array.stack(), none).shape()) == Shape{0, 0, 2});
  CHECK(Shape(session.run(array.concat(), none).shape()) == Shape{0, 2});
  CHECK(near(session.run(std::get<0>(tf::gradients(array.stack(), rows)), none), {{0, 0}}));

  const RealArray ragged = RealArray(3, {.infer_shape = false}).split(tf::constant({1.0, 2.0, 3.0}), {2, 0, 1});
  CHECK(near(session.run(ragged.write(1, Doubles{7, 8, 9}).concat()), {1, 2, 7, 8, 9, 3}));
  CHECK(near(session.run(ragged.read(0)), {1, 2}));
  CHECK_FAILS(InvalidArgumentError, "element 1 has shape (0), not (2)", session.run(ragged.stack()));
}

TEST_CASE_METHOD(Fresh, "a TensorArray explains what it refuses") {
  const auto any = tf::placeholder<double>("any");
  const RealArray pairs = RealArray(2).write(0, Doubles{1, 2});
  CHECK_FAILS(InvalidArgumentError, "index 2 is not in [0, 2)", session.run(pairs.read(2)));
  CHECK_FAILS(InvalidArgumentError, "tensor_array.cpp", session.run(pairs.write(-1, Doubles{1, 2}).size()));
  CHECK_FAILS(InvalidArgumentError, "index 2 is not in [0, 2)", session.run(pairs.write(2, Doubles{1, 2}).size()));
  CHECK_FAILS(InvalidArgumentError, "shape () among elements of shape (2)", (void)pairs.write(1, 3.0));
  CHECK_FAILS(InvalidArgumentError, "shape () among elements of shape (2)",
              session.run(pairs.write(1, any).size(), {{any, 3}}));
  CHECK_FAILS(InvalidArgumentError, "has not been written", session.run(RealArray(2).read(1)));
  CHECK_FAILS(InvalidArgumentError, "listed twice", session.run(RealArray(2).scatter({1, 1}, Doubles{1, 2}).size()));
  CHECK_FAILS(InvalidArgumentError, "3 indices for", (void)RealArray(3).scatter({0, 1, 2}, Doubles{1, 2}));
  CHECK_FAILS(InvalidArgumentError, "add up to 3", session.run(RealArray(2).split(Doubles{1, 2}, {1, 2}).size()));
  CHECK_FAILS(InvalidArgumentError, "lengths[1] is -1",
              session.run(RealArray(2, {.infer_shape = false}).split(Doubles{1, 2}, {3, -1}).size()));
  CHECK_FAILS(InvalidArgumentError, "with an axis", RealArray(1).write(0, 1.0).concat());
  CHECK_FAILS(InvalidArgumentError, "with an axis", session.run(RealArray(1).write(0, any).concat(), {{any, 3}}));
  CHECK_FAILS(InvalidArgumentError, "with an axis", (void)RealArray(1).unstack(1.0));
  CHECK_FAILS(InvalidArgumentError, "has shape (2), not ()", pairs.read(Ints{0, 1}));
  CHECK_FAILS(InvalidArgumentError, "cannot have size -2", RealArray(-2));
  CHECK_FAILS(InvalidArgumentError, "cannot have size -1", session.run(RealArray(tf::constant(-1)).size()));
  const auto other = tf::cond(tf::constant(false), [&] { return RealArray(pairs); }, [] { return RealArray(3); });
  CHECK_FAILS(InvalidArgumentError, "of size 2 by one of size 3", session.run(other.stack()));
}

TEST_CASE("a TensorArray has derivatives of every order") {
  const auto plain = [](const Inputs& v) {
    const RealArray array = RealArray(4).unstack(v[0]);
    const RealArray changed = array.write(1, array.read(0) * v[1]).scatter({3, 0}, tf::sin(array.gather({1, 1})));
    return changed.stack() * array.read(2);
  };
  check_derivatives(plain, {{{3, 2}, {2}}});
  const auto ragged = [](const Inputs& v) {
    const RealArray array = RealArray(3, {.infer_shape = false}).split(v[0], {1, 2, 0});
    return array.write(2, array.read(1) * array.read(0)).concat();
  };
  check_derivatives(ragged, {{{3, 2}}});
}

TEST_CASE("a TensorArray has derivatives of every order through loops and branches") {
  // Each element comes from the two before it, and from an array that the loop captures.
  const auto recurrence = [](const Inputs& v) {
    const RealArray inputs = RealArray(0, {.dynamic_size = true}).unstack(v[0]);
    const auto step = [&](const tf::Tensor<int>& i, const RealArray& states) {
      const auto next = [&] {
        return states.write(i + 2, tf::tanh(states.read(i) * states.read(i + 1) + inputs.read(i)));
      };
      return tf::cond(i == 1, [&] { return states.write(i + 2, v[1]).write(0, inputs.read(0)); }, next);
    };
    return repeat_on(RealArray(0, {.dynamic_size = true}).write(0, v[1]).write(1, v[1]), inputs.size(), step).stack();
  };
  check_derivatives(recurrence, {{{3, 1}, {1}}});
  const auto nested = [](const Inputs& v) {
    const auto outer = [&](const tf::Tensor<int>& i, const RealArray& array) {
      return repeat_on(array, i + 1,
                       [&](auto j, const RealArray& inner) { return inner.write(j, inner.read(j) * inner.read(i)); });
    };
    return repeat_on(RealArray(2, {.element_shape = Shape{}}).unstack(v[0]), tf::constant(2), outer).stack();
  };
  check_derivatives(nested, {{{2}}, 0.5, 1});
}

TEST_CASE_METHOD(Fresh, "a long loop over a TensorArray passes no dense value, and then allocates nothing") {
  constexpr int steps = 700;
  const auto x = tf::placeholder<double, steps>("x");
  const RealArray inputs = RealArray(steps).unstack(x);
  const auto add_next = [&](auto i, const RealArray& sums) { return sums.write(i + 1, sums.read(i) + inputs.read(i)); };
  const Value sums =
      repeat_on(RealArray(1, {.dynamic_size = true}).write(0, 0.0), tf::constant(steps), add_next).stack();
  const Value slope = std::get<0>(tf::gradients(sums, x));
  const std::vector<double> ones(steps, 1);
  CHECK(near(session.run(sums, {{x, ones}}), xt::arange<double>(steps + 1)));
  CHECK(near(session.run(slope, {{x, ones}}), xt::arange<double>(steps, 0, -1)));
  int in_steps = 0;
  for (const tf::ProfiledKernel& kernel : session.profile(slope, {{x, ones}}).kernels) {
    if (kernel.calls < steps) continue;
    ++in_steps;
    for (const Shape& shape : kernel.outputs) CHECK(shape == Shape{});
  }
  CHECK(in_steps > 0);

  const auto call = session.make_callable(slope, x);
  std::vector<double> out(steps);
  call.run_into(out, ones);
  CHECK(allocations_in([&] { call.run_into(out, ones); }) == 0);
}

}  // namespace test
