#include "support/derivatives.hpp"

namespace test {

TEST_CASE("matmul has the right derivatives with every transpose and with batches") {
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      const auto product = [=](const Inputs& x) {
        return tf::matmul(x[0], x[1], {.transpose_a = a, .transpose_b = b});
      };
      check_derivatives(product, {{a ? Shape{3, 2} : Shape{2, 3}, b ? Shape{4, 3} : Shape{3, 4}}});
      check_derivatives(product, {{{2, 1, 2, 2}, {3, 2, 2}}});
    }
  }
}

TEST_CASE_METHOD(Fresh, "matmul broadcasts batches and refuses what does not fit") {
  auto stack = tf::constant(Floats{{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}});
  auto swap = tf::constant(Floats{{0, 1}, {1, 0}});
  CHECK(near(session.run(tf::matmul(stack, swap)), {{{2, 1}, {4, 3}}, {{6, 5}, {8, 7}}}));
  CHECK(near(session.run(tf::matmul(swap, stack)), {{{3, 4}, {1, 2}}, {{7, 8}, {5, 6}}}));
  CHECK_FAILS(InvalidArgumentError, "(2, 2) and (3, 2): the inner dimensions differ",
              tf::matmul(swap, tf::ones({3, 2})));
  CHECK_FAILS(InvalidArgumentError, "two axes", tf::matmul(swap, tf::ones({2})));
}

}  // namespace test
