#include <memory>
#include <random>
#include <stdexcept>

#include "support/test.hpp"

namespace test {

using tf::detail::List;

/// How many of 3000 random changes leave a list unlike a vector that is changed likewise.
template <class Make> int steps_unlike_a_vector(const Make& make) {
  using T = decltype(make(0));
  std::mt19937 random(1);
  List<T> list;
  std::vector<T> want;
  int disagreements = 0;
  for (int step = 0; step < 3000; ++step) {
    const auto up_to = [&](std::size_t most) { return static_cast<std::ptrdiff_t>(random() % (most + 1)); };
    const std::ptrdiff_t last = up_to(want.size()), first = up_to(static_cast<std::size_t>(last));
    const auto size = static_cast<std::size_t>(up_to(40));
    // Half of the values are the list's own elements, which a change may move.
    const T fresh = make(step % 7);
    const T& value = first < last && step % 2 == 0 ? list.begin()[first] : fresh;
    const std::vector<T> part(want.begin() + first, want.begin() + last);
    switch (random() % 9) {
      case 0: want.push_back(value), list.push_back(value); break;
      case 1: want.emplace_back(value), list.emplace_back(value); break;
      case 2: want.insert(want.begin() + last, value), list.insert(list.begin() + last, value); break;
      case 3:
        want.insert(want.begin() + first, part.begin(), part.end());
        list.insert(list.begin() + first, list.begin() + first, list.begin() + last);
        break;
      case 4:
        want.erase(want.begin() + first, want.begin() + last);
        list.erase(list.begin() + first, list.begin() + last);
        break;
      case 5: want.resize(size, value), list.resize(size, value); break;
      case 6: want.resize(size), list.resize(size); break;
      case 7: {
        const std::size_t erased = std::erase(want, value);
        disagreements += list.remove(value) != erased ? 1 : 0;
        break;
      }
      default: list = List<T>(list);
    }
    disagreements += to_vector(list) != want || list != List<T>(want) ? 1 : 0;
  }
  return disagreements;
}

TEST_CASE("a list changes as a vector does") {
  CHECK(steps_unlike_a_vector([](int i) { return i; }) == 0);
  // A short string points into itself, so its bytes cannot simply be copied.
  CHECK(steps_unlike_a_vector([](int i) { return std::string(static_cast<std::size_t>(5 * i), 'x'); }) == 0);
}

TEST_CASE("a list destroys each element once") {
  const auto counted = std::make_shared<int>();
  {
    List<std::shared_ptr<int>> list(5, counted), other = list;
    list.insert(list.begin() + 1, other);
    list.pop_back();
    CHECK(counted.use_count() == 1 + 9 + 5);
    other = list;
    list = List<std::shared_ptr<int>>{counted};
    CHECK(counted.use_count() == 1 + 1 + 9);
  }
  CHECK(counted.use_count() == 1);
}

TEST_CASE("a list keeps its memory while it has room") {
  List<int> list;
  list.reserve(4);
  const int* const memory = list.data();
  const List<int> three{1, 2, 3};
  list = three;
  list.insert(list.begin(), 0);
  CHECK(list == List<int>{0, 1, 2, 3});
  list.clear();
  list.assign(4, 7);
  CHECK(list.data() == memory);
}

TEST_CASE("a list refuses a position that it lacks, and a size that no memory holds") {
  List<int> list{1, 2};
  CHECK_THROWS_AS(list.at(2), std::out_of_range);
  CHECK_THROWS_AS(list.resize(~std::size_t{0} / 2), std::bad_alloc);
  CHECK(list == List<int>{1, 2});
}

}  // namespace test
