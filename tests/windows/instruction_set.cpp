#include "windows/windows_first.hpp"

namespace test {

TEST_CASE("the library takes AVX2 or better if Windows says that the CPU has it") {
  CHECK((tf::build_info().vector_bits >= 256) == (IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE) != 0));
}

}  // namespace test
