// -ffast-math
#define __FAST_MATH__ 1
#include <weft/formula/simd.hpp>
int main() {}
