// integer operands
#include <weft/weft.hpp>
int main() { weft::bitwise::invert(weft::placeholder<float>("x")); }
