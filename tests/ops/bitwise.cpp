#include <cstdint>

#include "support/test.hpp"

namespace test {

TEMPLATE_TEST_CASE("shifts are defined for any count", "", std::int32_t, std::int64_t, std::uint8_t) {
  using T = TestType;
  using Values = xt::xarray<T>;
  Fresh fresh;
  constexpr T bits = 8 * sizeof(T), ones = static_cast<T>(-1), top = static_cast<T>(T{1} << (bits - 1));
  constexpr T sign = std::is_signed_v<T> ? ones : 0;
  const auto counts = tf::constant(Values{0, 1, bits - 1, bits, 100, ones});
  CHECK(fresh.session.run(tf::bitwise::left_shift(3, counts)) == Values{3, 6, top, 0, 0, 0});
  CHECK(fresh.session.run(tf::bitwise::right_shift(6, counts)) == Values{6, 3, 0, 0, 0, 0});
  CHECK(fresh.session.run(tf::bitwise::right_shift(top, counts)) ==
        Values{top, top / 2, std::is_signed_v<T> ? ones : T{1}, sign, sign, sign});
}

TEST_CASE_METHOD(Fresh, "bitwise ops broadcast and fuse") {
  using namespace tf::bitwise;
  const auto a = tf::constant(Ints{{12, 12}, {-1, -1}}), b = tf::constant({10, 0});
  const tf::Tensor<int> differing = bitwise_and(bitwise_or(a, b), invert(bitwise_and(a, b)));
  CHECK(session.run(differing) == Ints{{6, 12}, {-11, -1}});
  CHECK(session.run(bitwise_xor(a, b)) == session.run(differing));
}

}  // namespace test
