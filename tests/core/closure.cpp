#include <memory>

#include "support/test.hpp"

namespace test {

using tf::detail::Closure;

TEST_CASE("a closure's copy has its own state, and the last owner frees what it captured") {
  const auto captured = std::make_shared<int>(10);
  Closure<int(int)> first = [captured, calls = 0](int step) mutable { return *captured + step * ++calls; };
  CHECK(first(1) == 11);
  Closure<int(int)> second = first;
  CHECK(first(1) == 12);
  CHECK(second(100) == 210);
  CHECK(captured.use_count() == 3);

  second = [](int x) { return -x; };
  CHECK(second(3) == -3);
  CHECK(captured.use_count() == 2);
  second = std::move(first);
  CHECK(second(1) == 13);
  CHECK(captured.use_count() == 2);

  const Closure<int(int)> empty;
  second = empty;
  CHECK(!second);
  CHECK(captured.use_count() == 1);
}

TEST_CASE("a closure aligns what it captured") {
  struct alignas(64) Vector {
    float lane = 0;
  };
  const Closure<std::uintptr_t()> address = [vector = Vector()] { return reinterpret_cast<std::uintptr_t>(&vector); };
  CHECK(address() % 64 == 0);
  CHECK(Closure<std::uintptr_t()>(address)() % 64 == 0);
}

}  // namespace test
