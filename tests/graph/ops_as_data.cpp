#include "support/test.hpp"

namespace test {

const tf::detail::Op& op_of(const tf::AnyTensor& tensor) { return *node_of(tensor.op()).op; }

TEST_CASE_METHOD(Fresh, "ops are equal exactly if their kinds, dtypes and attributes are") {
  const tf::Tensor<float> x = tf::placeholder<float>({2, 4, 4, 4});
  const tf::Tensor<double> wide = tf::placeholder<double>({2, 4, 4, 4});
  const auto step = tf::train::get_or_create_global_step();
  const auto factor_of = [](const tf::AnyTensor& rate) { return rate.op().inputs()[1]; };
  // Each differs from a neighbour in one respect.
  const auto build = [&]() -> std::vector<tf::AnyTensor> {
    return {tf::matmul(x, x),
            tf::matmul(x, x, {.transpose_a = true}),
            tf::matmul(x, x, {.transpose_b = true}),
            tf::matmul(wide, wide),
            tf::transpose(x),
            tf::transpose(x, {0, 2, 1, 3}),
            tf::transpose(x, {0, 1, 3, 2}),
            tf::slice(x, {0, 0, 0, 0}, {1, 1, 1, 1}),
            tf::slice(x, {1, 0, 0, 0}, {1, 1, 1, 1}),
            tf::strided_slice(x, {0}, {1}),
            tf::strided_slice(x, {0}, {1}, {}, {.shrink_axis_mask = 1}),
            tf::reshape(x, {2, -1}),
            tf::reshape(x, {-1, 2}),
            tf::expand_dims(x, 1),
            tf::reduce_sum(x),
            tf::reduce_sum(x, {.axis = {}}),
            tf::reduce_sum(x, 1),
            tf::reduce_sum(x, 1, {.keepdims = true}),
            tf::reduce_mean(x, 1),
            tf::split(x, 2, 1)[0],
            tf::split(x, 2, 2)[0],
            tf::split(x, {1, 3}, 1)[0],
            tf::nn::max_pool(x, 2, 2, tf::Padding::same),
            tf::nn::max_pool(x, 2, 2, tf::Padding::valid),
            tf::nn::max_pool(x, 2, {2, 1}, tf::Padding::valid),
            tf::nn::avg_pool(x, 2, 2, tf::Padding::valid),
            tf::nn::conv2d(x, x),
            tf::nn::depthwise_conv2d(x, x),
            tf::nn::softmax(x),
            tf::nn::log_softmax(x),
            tf::argmax(x),
            tf::argmin(x),
            tf::argmax<int>(x),
            tf::identity(x),
            tf::stop_gradient(x),
            x + x,
            x * x,
            x < x,
            wide < wide,
            tf::cast<int>(x),
            tf::cast<int>(wide),
            tf::constant(0.0),
            tf::constant(-0.0),
            tf::constant(nan),
            factor_of(tf::train::exponential_decay(1.0, step, 10, 0.5)),
            factor_of(tf::train::exponential_decay(1.0, step, 10, 0.25)),
            factor_of(tf::train::cosine_decay(1.0, step, 10))};
  };
  const std::vector<tf::AnyTensor> first = build(), second = build();
  for (std::size_t i = 0; i < first.size(); ++i) {
    CHECK(op_of(first[i]).hash() == op_of(second[i]).hash());
    for (std::size_t j = 0; j < second.size(); ++j) {
      CAPTURE(first[i].name(), second[j].name());
      CHECK(op_of(first[i]).equals(op_of(second[j])) == (i == j));
    }
  }
}

TEST_CASE_METHOD(Fresh, "an op that is not pure equals only itself") {
  const tf::Variable v(1.0F);
  const auto build = [&]() -> std::vector<tf::AnyTensor> {
    return {tf::placeholder<float>({2}), tf::random_uniform({2}, {.seed = 1}), v.read_value(), v.assign_add(1),
            tf::map_elements([](float value) { return value; }, v)};
  };
  const std::vector<tf::AnyTensor> first = build(), second = build();
  for (std::size_t i = 0; i < first.size(); ++i) {
    CAPTURE(first[i].name());
    CHECK(op_of(first[i]).equals(op_of(first[i])));
    CHECK(!op_of(first[i]).equals(op_of(second[i])));
  }
}

TEST_CASE_METHOD(Fresh, "an op's attributes can be printed and matched") {
  const tf::Tensor<float> x = tf::placeholder<float>({None, 4, 4, 4});
  CHECK(op_of(x).attributes().to_string() == "dtype = float32, shape = (None, 4, 4, 4)");
  CHECK(op_of(tf::transpose(x, {0, 2, 1, 3})).attributes().to_string() == "perm = [0, 2, 1, 3]");
  CHECK(op_of(tf::nn::conv2d(x, x, {2, 1}, tf::Padding::same)).attributes().to_string() ==
        "role = 2, is_depthwise = false, strides = [1, 2, 1, 1], padding = \"SAME\", dilations = [1, 1, 1, 1], "
        "shape = <unknown>");

  const tf::detail::Op& product = op_of(tf::matmul(x, x, {.transpose_b = true}));
  REQUIRE(product.as<tf::detail::MatMul>() != nullptr);
  CHECK(product.as<tf::detail::MatMul>()->transpose_b);
  CHECK(product.as<tf::detail::Transpose>() == nullptr);
  CHECK(op_of(x + x).is<tf::detail::Add>());
}

}  // namespace test
