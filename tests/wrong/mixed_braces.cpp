// must have one dtype
#include <weft/weft.hpp>
int main() { weft::Session().run({weft::constant(1), weft::constant(1.F)}); }
