#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "control flow: branches and loops") {
  auto x = tf::constant(-3.0F);
  // [control]
  const auto magnitude = tf::cond(x < 0, [&] { return -x; }, [&] { return x; });
  const auto [count, cube] =
      tf::while_loop([](auto i, auto /*power*/) { return i < 3; },
                     [&](auto i, auto power) { return std::tuple{i + 1, power * x}; }, std::tuple{0, 1.0F});
  // [control]
  CHECK(session.run(magnitude)() == 3);
  CHECK(session.run(cube)() == -27);
}

TEST_CASE_METHOD(Page, "control flow: loops over an axis") {
  // [over_an_axis]
  const auto rows = tf::constant(Floats{{3, 4}, {6, 8}});
  const auto lengths = tf::map_fn([](auto row) { return tf::norm(row); }, rows);                        // 5, 10
  const auto sums = tf::scan([](auto sum, auto next) { return sum + next; }, tf::constant({1, 2, 3}));  // 1, 3, 6
  // [over_an_axis]
  CHECK(near(session.run(lengths), {5, 10}));
  CHECK(session.run(sums) == Ints{1, 3, 6});
}

TEST_CASE_METHOD(Page, "control flow: arrays") {
  // [array]
  const auto start = tf::TensorArray<int>(0, {.dynamic_size = true}).write(0, 1).write(1, 1);
  const auto [last, numbers] = tf::while_loop(
      [](auto i, auto array) { return array.read(i) < 10; },
      [](auto i, auto array) { return std::tuple{i + 1, array.write(i + 1, array.read(i) + array.read(i - 1))}; },
      std::tuple{1, start});
  const auto fibonacci = numbers.stack();  // 1, 1, 2, 3, 5, 8, 13
  // [array]
  CHECK(session.run(fibonacci) == Ints{1, 1, 2, 3, 5, 8, 13});
}

TEST_CASE_METHOD(Page, "control flow: shapes that change") {
  // [growing]
  const auto [count, squares] = tf::while_loop(
      [](auto i, auto /*so_far*/) { return i < 4; },
      [](auto i, auto so_far) { return std::tuple{i + 1, tf::concat({so_far, tf::reshape(i * i, {1})}, 0)}; },
      std::tuple{0, tf::zeros<int>({0})}, {.shape_invariants = {tf::Shape{}, tf::Shape{tf::None}}});  // 0, 1, 4, 9
  // [growing]
  CHECK(session.run(squares) == Ints{0, 1, 4, 9});
}

}  // namespace test
