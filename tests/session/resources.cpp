#include <atomic>
#include <thread>

#include "support/process.hpp"
#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "runs that write are as if one after another") {
  const tf::Variable count(tf::zeros({1, 1}));
  const auto step = count.assign(tf::matmul(count, tf::ones({1, 1})) + 1);  // reads well before it writes
  initialize();
  const auto train = [&] {
    for (int i = 0; i < 3000; ++i) session.run(step);
  };
  std::thread other(train);
  train();
  other.join();
  CHECK(session.run(count)(0, 0) == 6000);
}

#ifdef __linux__
TEST_CASE_METHOD(Fresh, "a call that runs out of memory changes nothing, and can be repeated") {
  const tf::Variable calls(0);
  const auto size = tf::placeholder<std::int64_t, 1>();
  const auto call = session.make_callable(std::tuple{tf::fill(size, 2.0F), calls.assign_add(1)}, size);
  initialize();
  CHECK(holds_apart([&] {
    const std::array<std::int64_t, 1> huge{50'000'000};
    Floats out{1, 2};
    int count = 0;
    const auto run = [&] { call.run_into(std::tie(out, count), huge); };
    const std::string message = message_of<tf::ResourceExhaustedError>([&] { with_spare_mb(100, run); });
    const bool is_unchanged = out == Floats{1, 2} && session.run(calls)() == 0;
    run();
    return message != "nothing was thrown" && is_unchanged && count == 1 && out(huge[0] - 1) == 2;
  }));
}

TEST_CASE_METHOD(Fresh, "a session works on without threads, and in a forked child") {
  const auto product = tf::reduce_sum(tf::matmul(tf::ones({256, 256}), tf::ones({256, 256})));
  auto two = std::make_unique<tf::Session>(tf::SessionOptions{.threads = 2});
  const float want = two->run(product)();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK(holds_apart([&] {
    pthread_attr_t too_large;
    ::pthread_attr_init(&too_large);
    ::pthread_attr_setstacksize(&too_large, std::size_t{1} << 60);
    ::pthread_setattr_default_np(&too_large);
    return two->run(product)() == want;
  }));
  CHECK(holds_apart([&] { return std::exchange(two, nullptr)->run(product)() == want; }));
}
#endif

}  // namespace test
