// one argument for each component
#include <weft/data.hpp>
int main() {
  weft::data::zip(weft::data::range(3), weft::data::range(3)).map([](const auto& x) { return x; }).batch(2);
}
