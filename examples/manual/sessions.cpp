#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "sessions: fetches and feeds") {
  // [run]
  const auto x = tf::placeholder<float, tf::None, 2>("x");
  const auto sums = tf::reduce_sum(x, {.axis = 1, .name = "sums"});
  const auto [each, largest] = session.run(std::tuple{sums, tf::reduce_max(sums)}, {{x, std::vector{1, 2, 3, 4}}});
  const auto by_name = session.run<float>("sums:0", {{"x:0", xt::xarray<float>{{5, 6}}}});
  const auto [low, high] = session.run({tf::reduce_min(x), tf::reduce_max(x)}, {{x, std::vector{7, 8}}});
  // [run]
  CHECK(high() - low() == 1);
  CHECK(near(each, {3, 7}));
  CHECK(largest() == 7);
  CHECK(by_name(0) == 11);
}

}  // namespace test
