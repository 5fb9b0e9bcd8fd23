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

TEST_CASE_METHOD(Page, "shapes: sizes as tensors") {
  // [sizes]
  const auto images = tf::placeholder<float, tf::None, 28, 28>("images");
  const auto batch = tf::shape(images)[0];
  const auto rows = tf::reshape(images, {batch, -1});  // the graph knows (None, 784)
  const auto noise = tf::random_uniform({batch, 10}, -1, 1);
  // [sizes]
  CHECK(rows.shape() == Shape{None, 784});
  CHECK(noise.shape() == Shape{None, 10});
}

TEST_CASE_METHOD(Page, "shapes: a cache") {
  // [cache]
  const tf::Variable<float> cache(tf::zeros({512, 4, 16}));  // position, head, feature
  const auto position = tf::placeholder<int>(tf::Shape{});
  const auto key = tf::placeholder<float, 4, 16>();
  const auto updated = cache.scatter_update(position, key);                 // writes one row, in place
  const auto keys = tf::slice(updated, {0, 0, 0}, {position + 1, -1, -1});  // (None, 4, 16)
  // [cache]
  CHECK(keys.shape() == Shape{None, 4, 16});
  initialize();
  const Floats ones = xt::ones<float>({4, 16});
  CHECK(near(session.run(tf::reduce_mean(keys, {1, 2}), {{position, 2}, {key, ones}}), {0, 0, 1}));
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
