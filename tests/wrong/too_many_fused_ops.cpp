// at most 24
#include <weft/weft.hpp>
int main() {
  const auto five = [](auto x) { return sin(cos(sin(cos(sin(x))))); };
  weft::fuse([=](auto x) { return five(five(five(five(five(x))))); }, weft::placeholder<float>("x"));
}
