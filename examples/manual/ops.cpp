#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "ops: sharing variables") {
  // [variables]
  const auto tower = [](const tf::Tensor<float>& x) {
    const tf::VariableScope scope("tower", tf::Reuse::automatic);
    return tf::matmul(x, tf::get_variable<float>("w", {4, 2}, tf::he_normal_initializer()));
  };
  const auto left = tower(tf::ones({1, 4})), right = tower(tf::ones({1, 4}));  // both use tower/w
  // [variables]
  initialize();
  CHECK(tf::trainable_variables().size() == 1);
  CHECK(session.run(left) == session.run(right));
}

TEST_CASE_METHOD(Page, "ops: control flow") {
  auto x = tf::constant(-3.0F);
  // [control]
  const auto magnitude = tf::cond(x < 0, [&] { return -x; }, [&] { return x; });
  const auto [count, cube] =
      tf::while_loop([](auto i, auto /*power*/) { return i < 3; },
                     [&](auto i, auto power) { return std::tuple{i + 1, power * x}; }, std::tuple{0, 1.0F});
  const auto sums = tf::scan([](auto sum, auto next) { return sum + next; }, tf::constant({1, 2, 3}));  // 1, 3, 6
  // [control]
  CHECK(session.run(magnitude)() == 3);
  CHECK(session.run(cube)() == -27);
  CHECK(session.run(sums) == Ints{1, 3, 6});
}

}  // namespace test
