#include "support/test.hpp"

namespace test {

TEST_CASE("a scope pattern must match the start of a name") {
  const std::vector<std::string> names{"foo/w:0", "foobar/w:0", "bar/foo/w:0", "dense_12/kernel:0"};
  CHECK(tf::NamePattern("foo").match(names) == std::vector{true, true, false, false});
  CHECK(tf::NamePattern("foo/").match(names) == std::vector{true, false, false, false});
  CHECK(tf::NamePattern(".*foo/").match(names) == std::vector{true, false, true, false});
  CHECK(tf::NamePattern("w").match(names) == std::vector{false, false, false, false});
  CHECK(tf::NamePattern(R"(\w+_\d{2}/|bar)").match(names) == std::vector{false, false, true, true});
  for (const char* pattern : {"(a", "a)", "[a", "*a", "a\\"})
    CHECK_FAILS(InvalidArgumentError, "cannot read the pattern", tf::NamePattern(pattern).match(names));
}

}  // namespace test
