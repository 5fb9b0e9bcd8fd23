// an index must be an integer
#include <weft/weft.hpp>
int main() { weft::zeros({2, 3})[weft::constant(1.0F)]; }
