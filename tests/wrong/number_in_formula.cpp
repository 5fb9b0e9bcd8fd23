// write a constant as 2_k
#include <weft/weft.hpp>
int main() {
  weft::fuse([](auto x) { return x * 2.f; }, weft::placeholder<float>("x"));
}
