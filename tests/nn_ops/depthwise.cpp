#include "acceptance/naive_convolution.hpp"
#include "support/test.hpp"

namespace test {

TEMPLATE_TEST_CASE("depthwise convolution equals a naive loop for any run of pixels and taps", "", float, double) {
  std::mt19937 random(41);
  const auto pick = [&](int low, int high) {
    return low + static_cast<int>(random() % static_cast<unsigned>(high - low + 1));
  };
  for (int trial = 0; trial < 48; ++trial) {
    const Fresh fresh;
    tf::Session session(fresh.graph, on_test_device(pick(1, 3)));
    // Most are MobileNet's windows. The last have more taps than one sum takes, or lines longer than a patch.
    const bool is_usual = trial < 30, is_huge = trial >= 46, is_long = trial == 44 || trial == 45;
    const int side = trial % 5 == 0 ? 5 : 3, channels = is_huge ? 2 : pick(1, 40);
    const Shape filter = is_huge    ? (trial == 46 ? Shape{17, 17, 2, 1} : Shape{1, 270, 2, 1})
                         : is_usual ? Shape{side, side, channels, 1}
                                    : Shape{pick(1, 7), pick(1, 7), channels, pick(1, 2)};
    const tf::nn::ConvolutionOptions options{.strides = is_usual || is_huge ? trial % 2 + 1 : pick(1, 4),
                                             .padding = tf::Padding::same,
                                             .dilations = is_usual || is_huge ? 1 : pick(1, 4)};
    const Shape images = is_huge ? Shape{1, filter[0] + 1, filter[1] + 11, 2}
                                 : Shape{pick(1, 2), pick(1, is_long ? 3 : 12), is_long ? 300 : pick(1, 23), channels};
    INFO("trial " << trial << ": " << images << " with " << filter);
    const auto x = tf::constant<TestType>(uniform<float>(random, images));
    const auto w = tf::constant<TestType>(uniform<float>(random, filter, -0.5, 0.5));
    const auto y = tf::nn::depthwise_conv2d(x, w, options);
    const auto g = tf::constant<TestType>(uniform<float>(random, y.shape(), -0.25, 0.25));
    const auto [dx, dw] = tf::gradients(y, std::tuple{x, w}, {.grad_ys = {g}});
    const auto got = session.run(std::vector{x, w, g, y, dx, dw});
    const NaiveConvolution want(got[0], got[1], got[2], options, true);
    const Tolerance tolerance = cancelling(sizeof(TestType) == 4 ? 1e-5 : 1e-12);
    CHECK(near(got[3], want.y, tolerance));
    CHECK(near(got[4], want.dx, tolerance));
    CHECK(near(got[5], want.dw, tolerance));
  }
}

}  // namespace test
