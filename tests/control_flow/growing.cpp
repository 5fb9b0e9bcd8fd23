#include "support/derivatives.hpp"

namespace test {
namespace {

using Growing = tf::Tensor<double>;

/// Applies `step` so many times to a value whose shapes all fit `invariant`.
Growing grow(const Growing& start, const tf::Tensor<int>& steps, const Shape& invariant,
             const std::function<Growing(const Growing&, const Growing&)>& step, bool back_prop = true) {
  const auto body = [&](auto i, const Growing& value) { return std::tuple{i + 1, step(tf::cast<double>(i), value)}; };
  return std::get<1>(tf::while_loop([&](auto i, auto /*value*/) { return i < steps; }, body, std::tuple{0, start},
                                    {.shape_invariants = {Shape{}, invariant}, .back_prop = back_prop}));
}

}  // namespace

TEST_CASE_METHOD(Fresh, "a loop variable changes its shape within its invariant") {
  const auto steps = tf::placeholder<int>(Shape{}, "steps");
  const Growing start = tf::constant({1.0});
  const auto with_sum = [](auto /*i*/, const Growing& v) {
    return tf::concat({v, tf::reduce_sum(v, {.keepdims = true})}, 0);
  };
  const Growing sums = grow(start, steps, {None}, with_sum);
  CHECK(sums.shape() == Shape{None});
  CHECK(near(session.run(sums, {{steps, 4}}), {1, 1, 2, 4, 8}));
  CHECK(near(session.run(sums, {{steps, 0}}), {1}));
  const Growing slope = std::get<0>(tf::gradients(sums, start));
  CHECK(near(session.run(slope, {{steps, 20}}), {0x1p20}));
  CHECK(near(session.run(slope, {{steps, 0}}), {1}));

  const auto deeper = [](auto /*i*/, const Growing& v) { return tf::expand_dims(v, 0); };
  CHECK(Shape(session.run(grow(start, steps, Shape::unknown(), deeper), {{steps, 2}}).shape()) == Shape{1, 1, 1});
  CHECK_FAILS(InvalidArgumentError, "from (None) to (1, None)", grow(start, steps, {None}, deeper));
  CHECK_FAILS(InvalidArgumentError, "its invariant is (2)", grow(start, steps, {2}, with_sum));
  CHECK_FAILS(InvalidArgumentError, "shape_invariants", grow(start, steps, {1}, with_sum));
  const auto any = tf::placeholder<double>("any");
  CHECK_FAILS(
      InvalidArgumentError, "from (None) to ()",
      session.run(grow(start, steps, {None}, [&](auto, auto) { return tf::identity(any); }), {{steps, 1}, {any, 1}}));
  CHECK_FAILS(InvalidArgumentError, "2 shape_invariants for 1",
              tf::while_loop([](auto i) { return i < 1; }, [](auto i) { return i + 1; }, 0,
                             {.shape_invariants = {Shape{}, Shape{}}}));
}

TEST_CASE_METHOD(Fresh, "a loop that only appends to a variable copies it in no step") {
  const auto steps = tf::placeholder<int>(Shape{}, "steps");
  const auto start = tf::placeholder<double>("start"), row = tf::placeholder<double>("row");
  const auto append = [&](const Growing& i, const Growing& v) { return tf::concat({v, row * i}, -1); };
  const Growing wide = grow(start, steps, {None, None}, append);
  const auto [of_start, of_row] = tf::gradients(wide, start, row);
  const auto feeds = [&](int count) {
    return tf::Feeds{{steps, count}, {start, Doubles{{7, 8}, {9, 10}}}, {row, Doubles{{1, 2}, {3, 4}}}};
  };
  CHECK(near(session.run(wide, feeds(2)), {{7, 8, 0, 0, 1, 2}, {9, 10, 0, 0, 3, 4}}));
  CHECK(near(session.run(wide, feeds(0)), {{7, 8}, {9, 10}}));
  CHECK(near(session.run(of_start, feeds(0)), {{1, 1}, {1, 1}}));
  CHECK(near(session.run(of_row, feeds(0)), {{0, 0}, {0, 0}}));
  CHECK(near(session.run(of_row, feeds(4)), {{6, 6}, {6, 6}}));
  int in_steps = 0;
  for (const tf::ProfiledKernel& kernel : session.profile(of_row, feeds(30)).kernels) {
    if (kernel.calls < 30) continue;
    ++in_steps;
    for (const Shape& shape : kernel.outputs) CHECK(shape.num_elements() <= 4);
  }
  CHECK(in_steps > 0);
  CHECK(!std::get<0>(tf::gradients(grow(start, steps, {None, None}, append, false), start)));
  CHECK_FAILS(InvalidArgumentError, "cannot join shapes",
              session.run(wide, {{steps, 1}, {start, Doubles{{1, 2}}}, {row, Doubles{{1, 2}, {3, 4}}}}));
}

TEST_CASE("loop variables that grow or shrink have derivatives of every order") {
  const auto check = [](const std::function<Growing(const Growing&, const Growing&, const Growing&)>& step) {
    const auto loop = [&](const Inputs& in) {
      return grow(in[0], tf::constant(3), {None, 2}, [&](auto i, auto v) { return step(i, v, in[1]); });
    };
    check_derivatives(loop, {{{4, 2}, {1, 2}}});
  };
  check([](auto /*i*/, auto v, auto w) { return tf::concat({tf::sin(v), tf::reduce_mean(v, 0) * w}, 0); });
  check([](auto /*i*/, auto v, auto w) { return Growing(tf::sin(tf::slice(v, {1, 0}, {-1, 2}) * w)); });
  check([](auto i, auto v, auto w) { return tf::concat({v, tf::sin(w * i), w}, 0); });
}

TEST_CASE_METHOD(Fresh, "a gradient sees the random values of a loop whose shapes vary") {
  const Growing start = tf::constant({1.0});
  const auto noisy = [](auto /*i*/, const Growing& v) {
    return tf::nn::dropout(tf::concat({v, v}, 0), {.rate = 0.25});
  };
  const Growing last = grow(start, tf::constant(6), {None}, noisy);
  const auto [total, slope] = session.run(std::tuple{tf::reduce_sum(last), std::get<0>(tf::gradients(last, start))});
  CHECK(near(slope, {total()}, 1e-12));
}

}  // namespace test
