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

}  // namespace test
