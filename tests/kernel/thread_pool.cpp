#include <stdexcept>
#include <thread>

#include "support/test.hpp"

namespace test {

TEST_CASE("the pool runs each part once, also after its workers have gone to sleep") {
  tf::detail::ThreadPool pool(4);
  std::vector<int> counts(4);
  for (int job = 0; job < 2000; ++job) {
    if (job % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    pool.run(counts.size(), [&](std::size_t part) { ++counts[part]; });
  }
  CHECK(counts == std::vector<int>(4, 2000));
}

TEST_CASE("an exception in a part reaches the caller") {
  tf::detail::ThreadPool pool(2);
  const auto job = [](std::size_t part) {
    if (part == 1) throw std::runtime_error("part 1");
  };
  CHECK(message_of<std::runtime_error>([&] { pool.run(2, job); }) == "part 1");
  CHECK(message_of<std::runtime_error>([&] { pool.run(2, job); }) == "part 1");
}

TEST_CASE("small work stays on the caller's thread") {
  CHECK(tf::detail::parts_for(1000, 8) == 1);
  CHECK(tf::detail::parts_for(1e9, 8) == 8);
}

TEST_CASE("build_info names the instruction set") {
  // The library may have chosen a wider one than this file's.
  const std::size_t own_bits = 8 * sizeof(xsimd::batch<float>);
  CHECK(tf::build_info().vector_bits >= own_bits);
  CHECK((tf::build_info().vector_bits == own_bits) ==
        (tf::build_info().instruction_set == xsimd::default_arch::name()));
}

}  // namespace test
