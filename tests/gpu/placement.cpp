#include <sstream>

#include "watched.hpp"

namespace test::placement {

using Tensor = tf::Tensor<float>;
using Names = std::vector<std::string>;

template <class Build> auto on(const char* device, const Build& build) {
  const auto scope = tf::device(device);
  return build();
}

TEST_CASE_METHOD(OnGpu, "explain shows each kernel's device and each copy") {
  const auto x = tf::placeholder<float, 4>("x");
  const Tensor y = tf::negative(tf::cumsum(tf::square(x, "square"), {.name = "sums"}), "y");
  const tf::Feeds feeds{{x, std::vector{1, 2, 3, 4}}};
  CHECK(near(session.run(y, feeds), {-1, -5, -14, -30}));
  const tf::Explanation plan = session.explain(y, feeds);
  CHECK(types_on_cpu(plan) == Names{"Cumsum"});
  Names copies;
  for (const tf::PlannedCopy& copy : plan.copies)
    copies.push_back(tf::detail::concat(copy.operation, " ", copy.bytes, " ", copy.to));
  CHECK(copies ==
        Names{"x 16 /device:GPU:0", "square 16 /device:CPU:0", "sums 16 /device:GPU:0", "y 16 /device:CPU:0"});
  std::ostringstream text;
  text << plan;
  CHECK_THAT(text.str(), ContainsSubstring("on /device:GPU:0") && ContainsSubstring("x is copied from /device:CPU:0"));

  Names rows;
  for (const tf::ProfiledKernel& kernel : session.profile(y, feeds).kernels) rows.push_back(kernel.types[0]);
  std::ranges::sort(rows);
  CHECK(rows == Names{"Cumsum", "Download", "Download", "Neg", "Square", "Upload", "Upload"});
}

TEST_CASE_METHOD(OnGpu, "ops that ask for no device run where their inputs are, and gradients with them") {
  tf::Session scoped(graph, {.devices = {device}});
  CHECK(scoped.list_devices().back() == "/job:localhost/replica:0/task:0/device:GPU:0");
  const auto x = tf::placeholder<float, 2, 3>("x");
  const tf::Feeds feeds{{x, std::vector{1, 2, 3, 4, 5, 6}}};
  CHECK(types_on_cpu(scoped.explain(tf::square(x), feeds)) == Names{"Square"});
  const Tensor y = on("/gpu:0", [&] { return tf::layers::dense(x, 2); });
  const Tensor loss = tf::reduce_mean(tf::square(y));
  const tf::Explanation plan = scoped.explain(tf::train::GradientDescentOptimizer(0.1).minimize(loss), feeds);
  INFO(plan);
  CHECK(types_on_cpu(plan).empty());
  CHECK(plan.copies.size() == 1);
}

TEST_CASE_METHOD(OnGpu, "values and variables pass between two GPUs and the CPU in any order") {
  Watch second;
  tf::Session both(graph, {.devices = {device, watched(second)}});
  const auto weight = on("/gpu:0", [] { return tf::Variable<float>(tf::ones({3})); });
  const std::array places{"/cpu:0", "/gpu:0", "/gpu:1"};
  std::vector<Tensor> reads, writes;
  for (const char* place : places) {
    reads.push_back(on(place, [&]() -> Tensor { return tf::negative(weight); }));
    writes.push_back(on(place, [&]() -> Tensor { return weight.assign_add(tf::ones({3})); }));
  }
  for (std::size_t i = 0; i < 3; ++i)
    reads.push_back(on(places[(i + 1) % 3], [&]() -> Tensor { return tf::negative(tf::square(reads[i])); }));
  both.run(weight.initializer());
  std::mt19937 random(1);
  double value = 1;
  for (int trial = 0; trial < 100; ++trial) {
    const std::size_t read = random() % 6;
    if (random() % 2 == 0) both.run(writes[random() % 3].op()), ++value;
    if (random() % 8 == 0) weight.load(Floats{2, 2, 2}, both), value = 2;
    CHECK(both.run(reads[read])(2) == (read < 3 ? -value : -value * value));
  }
  CHECK(second.uploaded_bytes > 0);
}

TEST_CASE_METHOD(OnGpu, "what is derived from a variable follows it on the GPU") {
  const auto x = tf::placeholder<float, 1, 2>();
  const tf::Variable<float> weight(tf::constant(Floats{{1, 2}, {3, 4}}));
  const Tensor y = tf::matmul(x, tf::square(weight)), twice = weight.assign_add(weight);
  const tf::Feeds feeds{{x, std::vector{1, 1}}};
  initialize();
  CHECK(session.explain(y, feeds).derived.size() == 1);
  CHECK(near(session.run(y, feeds), {{10, 20}}));
  session.run(twice.op());
  CHECK(near(session.run(y, feeds), {{40, 80}}));
  watch.clear();
  session.run(y, feeds);
  CHECK(watch.uploaded_bytes == 2 * sizeof(float));
}

TEST_CASE_METHOD(OnGpu, "a loop trains variables on the GPU") {
  const tf::Variable<float> weight(tf::zeros({3}));
  const auto [count] = tf::while_loop([](auto i) { return i < 4; },
                                      [&](auto i) {
                                        const auto written = weight.assign_add((1 - weight.read_value()) / 2);
                                        const tf::ControlDependencies after({written.op()});
                                        return std::tuple{tf::identity(i + 1)};
                                      },
                                      std::tuple{tf::constant(0)});
  initialize();
  CHECK(session.run(count)() == 4);
  CHECK(near(session.run(weight), {0.9375, 0.9375, 0.9375}));
}

TEST_CASE_METHOD(OnGpu, "after reserve, no size allocates on the GPU") {
  const auto x = tf::placeholder<float, None, 3>();
  auto doubled = session.make_callable(Tensor(tf::square(tf::concat({x, x}, 0))), x);
  doubled.reserve({Shape{6, 3}});
  watch.clear();
  for (const std::size_t rows : {2, 6, 3})
    CHECK(xt::sum(doubled(Floats(xt::ones<float>({rows, std::size_t{3}}))))() == static_cast<float>(6 * rows));
  CHECK(watch.allocations + watch.compilations == 0);
}

}  // namespace test::placement
