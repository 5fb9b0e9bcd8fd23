#include "support/test.hpp"

namespace test {

TEST_CASE("shapes know what they know") {
  STATIC_CHECK(Shape{}.rank() == 0);
  STATIC_CHECK(Shape{2, None}.merge_with({None, 3}) == Shape{2, 3});
  STATIC_CHECK(Shape::unknown().is_compatible_with({1, 2}));
  STATIC_CHECK(!Shape{2}.is_compatible_with({2, 1}));
  STATIC_CHECK(Shape{4, 0, 5}.num_elements() == 0);
  STATIC_CHECK(Shape{4, None}.num_elements() == None);
  CHECK(Shape{None, std::size_t{784}}.to_string() == "(None, 784)");
}

TEST_CASE("broadcasting follows NumPy, also with unknown sizes") {
  using tf::detail::try_broadcast;
  STATIC_CHECK(try_broadcast({3, 1, 5}, {4, 1}) == Shape{3, 4, 5});
  STATIC_CHECK(try_broadcast({None, 1}, {7, None}) == Shape{7, None});
  STATIC_CHECK(try_broadcast({0, 3}, {1, 3}) == Shape{0, 3});
  STATIC_CHECK(!try_broadcast({3, 2}, {3}));
}

TEST_CASE("impossible shapes are refused") {
  constexpr tf::Dim huge = tf::Dim{1} << 40U;
  CHECK_FAILS(InvalidArgumentError, "negative", Shape{2, -3});
  CHECK_FAILS(InvalidArgumentError, "at most 8 axes", Shape{1, 1, 1, 1, 1, 1, 1, 1, 1});
  CHECK_FAILS(InvalidArgumentError, "too many elements", Shape{huge, huge}.num_elements());
  CHECK_FAILS(InvalidArgumentError, "too many elements", Shape{0, huge, huge}.num_elements());
  CHECK_FAILS(InvalidArgumentError, "axis 2", Shape{2, 3}[2]);
}

}  // namespace test
