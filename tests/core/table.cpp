#include <map>

#include "support/test.hpp"

namespace test {

TEST_CASE("a table holds what a map does, through its growth") {
  std::mt19937 random(1);
  tf::detail::Table<int, int> by_number;
  tf::detail::Table<std::string, int> by_name;
  std::map<int, int> want;
  int disagreements = 0;
  for (int i = 0; i < 3000; ++i) {
    const int key = (static_cast<int>(random() % 2000) - 1000) * (i % 2 == 0 ? 1 : 1 << 20);
    const bool is_new = want.emplace(key, i).second;
    disagreements += by_number.add(key, i) != is_new || by_name.add(std::to_string(key), i) != is_new ? 1 : 0;
  }
  for (const auto& [key, value] : want)
    disagreements += by_number.at(key) != value || by_name[std::to_string(key)] != value ? 1 : 0;
  CHECK(disagreements == 0);
  CHECK(by_number.find(1001) == nullptr);
  CHECK(by_name.get("", -1) == -1);
  CHECK(by_name[""] == 0);
  CHECK(by_name.contains(""));
}

}  // namespace test
