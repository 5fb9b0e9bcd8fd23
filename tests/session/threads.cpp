#include <atomic>
#include <thread>

#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "concurrent runs see whole writes, and lose none") {
  const tf::Variable up(tf::zeros({3000})), down(tf::zeros({3000}));
  const tf::Operation step = tf::group(up.assign_add(tf::ones({3000})), down.assign_sub(tf::ones({3000})));
  const tf::Scalar<float> imbalance = tf::reduce_max(tf::abs(up + down));
  initialize();
  std::atomic<int> torn{0};
  std::array<std::thread, 6> threads;
  for (std::size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::thread([&, writes = t < 2] {
      for (int i = 0; i < 500; ++i) {
        if (writes) session.run(step);
        if (session.run(imbalance)() != 0) ++torn;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(torn == 0);
  CHECK(session.run(up)(2999) == 1000);
}

TEST_CASE_METHOD(Fresh, "the same seeds and thread count give the same bits") {
  tf::set_random_seed(4);
  auto x = tf::random_normal({300, 200});
  auto loss = tf::reduce_mean(tf::square(tf::tanh(tf::matmul(x, tf::get_variable<float, 200, 400>("w")))));
  const tf::Operation train = tf::train::AdamOptimizer().minimize(loss);
  const tf::Operation init = tf::global_variables_initializer();
  const auto trained_loss = [&](int threads) {
    tf::Session other({.threads = threads});
    other.run(init);
    for (int i = 0; i < 3; ++i) other.run(train);
    return other.run(loss);
  };
  CHECK(trained_loss(3)() == trained_loss(3)());
  CHECK(near(trained_loss(3), trained_loss(1)));
}

TEST_CASE_METHOD(Fresh, "the default graph is per thread") {
  bool shared = true;
  std::thread([&] { shared = tf::get_default_graph() == graph; }).join();
  CHECK(!shared);
  CHECK(tf::get_default_graph() == graph);
}

TEST_CASE("a thread's default graph ends with the thread") {
  const auto token = std::make_shared<float>(1.0F);
  for (int round = 0; round < 20; ++round) {
    std::thread([&] { tf::map_elements([token](float x) { return x + *token; }, tf::constant(1.0F)); }).join();
    REQUIRE(token.use_count() == 1);
  }
}

}  // namespace test
