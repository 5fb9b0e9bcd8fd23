// Each kernel against the CPU's, at sizes that fill no tile or group. They are small enough for a simulator.
#include <array>
#include <cstdint>
#include <limits>
#include <set>

#include "watched.hpp"

namespace test::kernels {

using Tensor = tf::Tensor<float>;
using Tensors = std::vector<Tensor>;

struct Tour : OnGpu {
  using OnGpu::OnGpu;

  Tensor noise(const Shape& shape) {
    operands.push_back(tf::placeholder<float>(shape));
    feeds.emplace_back(operands.back(), uniform<float>(random, shape));
    return operands.back();
  }

  /// Compares results, and the gradients of the operands since the last call and of the `variables`.
  void check(const char* what, Tensors results, const Tensors& variables = {}) {
    INFO(what);
    operands.insert(operands.end(), variables.begin(), variables.end());
    tf::GradientOptions options{.unconnected_gradients = tf::UnconnectedGradients::zero};
    for (const Tensor& result : results)
      options.grad_ys.emplace_back(tf::constant(uniform<float>(random, result.shape())));
    for (const Tensor& slope : tf::gradients(results, std::exchange(operands, {}), options)) results.push_back(slope);
    check_values(results);
  }

  void check_values(const Tensors& results) {
    for (const std::string& type : types_on_cpu(session.explain(results, feeds)))
      CHECK_THAT("CheckIndices, SequenceMask", ContainsSubstring(type));
    const std::vector<Floats> got = session.run(results, feeds), want = cpu.run(results, feeds);
    for (std::size_t i = 0; i < got.size(); ++i) {
      INFO("result " << i);
      double largest = 1;
      for (const double element : want[i].storage()) largest = std::max(largest, std::abs(element));
      CHECK(near(got[i], Doubles(want[i]), cancelling(2e-5, largest)));
    }
  }

  void products() {
    check("matmul", {tf::matmul(noise({67, 19}), noise({5, 19}), {.transpose_b = true})});
    check("deep matmul", {tf::matmul(noise({530, 4}), noise({530, 3}), {.transpose_a = true})});
    check("batches", {tf::matmul(noise({2, 3, 4}), noise({2, 4, 2}))});
    check("pointwise", {tf::nn::conv2d(noise({2, 3, 2, 3}), noise({1, 1, 3, 2}), 1, tf::Padding::same)});
    const auto lengths = tf::constant(std::vector{2, 0, 1});
    const auto lstm = tf::nn::dynamic_rnn(tf::rnn::LSTMCell(3), noise({3, 2, 2}), {.sequence_length = lengths});
    const auto gru = [&](bool after, const char* scope) {
      return tf::nn::dynamic_rnn(tf::rnn::GRUCell(3, {.reset_after = after}), noise({3, 2, 2}),
                                 {.sequence_length = lengths, .scope = scope})
          .outputs;
    };
    const Tensors outputs{lstm.outputs, lstm.state.c, gru(false, "before"), gru(true, "after")};
    initialize();
    const auto variables = tf::trainable_variables<float>();
    check("recurrent", outputs, {variables.begin(), variables.end()});
  }

  /// With 4 `channels` their threads move quads, and otherwise single elements.
  void indirect_products(tf::Dim channels) {
    check("convolution",
          {tf::nn::conv2d(noise({2, 5, 7, channels}), noise({3, 2, channels, 4}), {2, 3}, tf::Padding::same)});
    const tf::Dim keys = channels + 4;
    check("attention", {tf::nn::attention(noise({1, 5, 2, channels}), noise({1, keys, 1, channels}),
                                          noise({1, keys, 1, 4}), {.bias = noise({5, keys}), .causal = true})});
  }

  void others() {
    const Tensor table = noise({300, 7}), row = noise({7});
    check("reductions",
          {tf::reduce_sum(tf::tanh(table * row), 0), tf::reduce_max(table, 1), tf::reduce_mean(noise({9000}))});
    check("depthwise", {tf::nn::depthwise_conv2d(noise({2, 5, 4, 3}), noise({2, 3, 3, 2}), {1, 2}, tf::Padding::same)});
    const Tensor images = noise({2, 5, 4, 3});
    check("pooling",
          {tf::nn::max_pool(images, 3, 2, tf::Padding::same), tf::nn::avg_pool(images, 3, 2, tf::Padding::same)});
    const Tensor logits = noise({3, 70});
    check("losses", {tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant(std::vector{69, 0, 3}), logits)});
    const Tensor batch = tf::layers::batch_normalization(noise({37, 5}), {.training = true}),
                 layer = tf::layers::layer_normalization(noise({3, 21}));
    initialize();
    check("normalization", {batch, layer});
    const Tensor cube = noise({3, 4, 5});
    check("copies", {tf::transpose(cube, {2, 0, 1}), tf::concat({cube, cube}, 1)});
    const Ints ids = xt::cast<int>(uniform(random, {70}, 0, 9));
    check("gather", {tf::gather(noise({9, 3}), tf::constant(ids))});
    check_values({tf::random_uniform({9}), tf::truncated_normal({11}), tf::nn::softmax(logits)});
  }

  std::mt19937 random{1};
  Tensors operands;
  tf::Feeds feeds;
};

TEST_CASE("the kernels agree with the CPU's", "[tour]") {
  Tour tour;
  tour.products();
  tour.indirect_products(4);
  tour.others();
}

TEST_CASE("each shape of tile agrees with the CPU", "[tour]") {
  // One processor has no use for more groups than needed, so small products fill even large tiles.
  Tour tour([](gpu::DeviceInfo& info) {
    info.has_blas = false;
    info.group_size = 64;
    info.processors = 1;
  });
  const gpu::DeviceInfo& info = static_cast<const gpu::Gpu&>(*tour.device.hardware).info;
  std::set<std::array<std::size_t, 3>> tried;
  for (std::size_t m = 13; m < 130; m += 16) {
    for (std::size_t n = 12; n < 130; n += 16) {
      const auto tile = gpu::Tiling::best_for({1, m, n, 20, {}, {}, {}, true}, tf::DType::float32, info).tile;
      if (tried.insert({tile.across, tile.height, tile.width}).second)
        tour.check_values({tf::matmul(tour.noise({m, 20}), tour.noise({20, n}))});
    }
  }
  CHECK(tried.size() == gpu::Tiling::tiles.size());
}

TEST_CASE("the kernels agree on a modest device, with small groups, little memory, long indices and no doubles") {
  Tour tour([](gpu::DeviceInfo& info) {
    info.has_doubles = info.has_blas = false;
    info.group_size = 64;
    info.memory_bytes = std::size_t{64} * 170;
    info.most_small_index = 0;
  });
  tour.products();
  tour.indirect_products(3);
  tour.others();
  for (const std::string& source : tour.watch.sources) CHECK_THAT(source, !ContainsSubstring("double"));
}

TEST_CASE("a divisor's inverse gives exact quotients up to the largest small index") {
  for (const std::uint64_t divisor : {1U, 2U, 3U, 7U, 641U, 65535U, 65537U, (1U << 30U) - 1, 1U << 30U}) {
    const std::uint64_t packed = gpu::Source(tf::DType::float32).divisor("d", divisor).parameters.back().value.bits;
    const std::uint64_t top = (1U << 31U) - 1, last_multiple = top / divisor * divisor;
    for (const std::uint64_t x : {divisor - 1, divisor, last_multiple - 1, last_multiple, top})
      CHECK(x * (packed & 0xFFFFFFFFU) >> (packed >> 32U) == x / divisor);
  }
}

TEST_CASE("products go to a BLAS where there is one") {
  Tour tour([](gpu::DeviceInfo& info) { info.has_blas = true; });
  tour.products();
  CHECK(tour.watch.library_products > 30);
}

TEST_CASE_METHOD(OnGpu, "uniform random numbers have the CPU's bits, run after run") {
  const std::tuple draws{tf::random_uniform({1001}), tf::random_uniform<double>({33}),
                         tf::nn::dropout(tf::ones({500}), {.rate = 0.3})};
  CHECK(types_on_cpu(session.explain(draws)).empty());
  for (int run = 0; run < 3; ++run) CHECK(session.run(draws) == cpu.run(draws));
}

TEST_CASE_METHOD(OnGpu, "a fused kernel with many operands stays within OpenCL's room for arguments") {
  std::vector<tf::Variable<float>> weights;
  Tensor loss = tf::constant(0.F);
  for (int i = 0; i < 20; ++i)
    loss = loss + tf::reduce_sum(tf::square(weights.emplace_back(tf::fill({3}, static_cast<float>(i)))));
  const auto step = tf::train::MomentumOptimizer(0.25, 0.5).minimize(loss);
  initialize();
  session.run(step);
  CHECK(near(session.run(weights[18]), {9, 9, 9}));
}

TEST_CASE_METHOD(OnGpu, "many reductions over one shape stay within OpenCL's shared memory") {
  std::vector<tf::Tensor<double>> means;
  for (int i = 0; i < 24; ++i) means.emplace_back(tf::reduce_mean(tf::constant(std::vector<double>{1.0 * i, 3.0 * i})));
  CHECK(session.explain(means).kernels.size() == 6);
  CHECK(session.run(means)[23]() == 46);
}

}  // namespace test::kernels
