#include <weft/formula/masks.hpp>

#include <array>
#include <cstdint>

#include "support/test.hpp"

namespace test {

TEMPLATE_TEST_CASE("masks move between memory and lanes in order", "", float, double, std::uint8_t, std::int32_t,
                   std::int64_t) {
  using Batch = tf::detail::Batch<TestType>;
  std::mt19937 random(51);
  for (int trial = 0; trial < 200; ++trial) {
    // The last bool is beyond the lanes, and must stay as it is.
    std::array<bool, Batch::size + 1> flags{}, stored{};
    std::array<TestType, Batch::size> values{}, selected{};
    for (std::size_t i = 0; i < Batch::size; ++i) values[i] = flags[i] = random() % 2 == 0;
    flags.back() = stored.back() = true;
    const Batch one(TestType{1}), zero(TestType{0});
    xsimd::select(tf::detail::load_mask<TestType>(flags.data()), one, zero).store_unaligned(selected.data());
    tf::detail::store_lanes<TestType>(Batch::load_unaligned(values.data()) == one, stored.data());
    REQUIRE(selected == values);
    REQUIRE(stored == flags);
  }
}

}  // namespace test
