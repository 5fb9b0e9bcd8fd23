#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "shapes: static and dynamic") {
  // [kinds]
  const auto images = tf::placeholder<float, tf::None, 784>("images");
  const auto hidden = tf::matmul(images, tf::get_variable<float, 784, 10>("w"));
  static_assert(decltype(hidden)::static_shape == tf::Shape{tf::None, 10});

  const tf::Tensor<float> any = tf::transpose(hidden);  // the type has no shape, but `any.shape()` is (10, None)
  const tf::Tensor<float, 10, tf::None> again = any;    // throws if the graph knows better
  // [kinds]
  CHECK(again.shape() == Shape{10, None});
  CHECK_THROWS_AS((tf::Tensor<float, 11, None>(any)), tf::InvalidArgumentError);
}

TEST_CASE_METHOD(Page, "shapes: an error") {
  std::string message;
  // [error]
  try {
    tf::add(tf::zeros({2, 3}), tf::zeros({4}), "sum");
  } catch (const tf::InvalidArgumentError& error) {
    message = error.what();  // AddV2 'sum': shapes (2, 3) and (4) do not broadcast (built at FILE:LINE)
  }
  // [error]
  CHECK_THAT(message, ContainsSubstring("AddV2 'sum': shapes (2, 3) and (4) do not broadcast (built at "));
}

}  // namespace test
