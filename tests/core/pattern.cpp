#include <regex>

#include "support/test.hpp"

namespace test {

TEST_CASE("scope patterns match as regular expressions do") {
  for (const char* pattern : {"foo", "foo/", ".*foo/", "w", "foo|bar/f", "(foo|bar)/w:0$", "^[a-f]+o*b?", "[^f].*",
                              R"(\w+_\d+/)", "(o*)*f", R"(a\.b)"}) {
    for (const std::string name : {"", "foo/w:0", "foobar/w:0", "bar/foo/w:0", "dense_12/kernel:0", "a.b", "axb"}) {
      CAPTURE(pattern, name);
      CHECK(tf::detail::Pattern(pattern).matches_start_of(name) ==
            std::regex_search(name, std::regex(pattern), std::regex_constants::match_continuous));
    }
  }
  for (const char* pattern : {"(a", "a)", "[a", "*a", "a{2}", "a\\", "\\s"})
    CHECK_FAILS(InvalidArgumentError, "cannot read the pattern", tf::detail::Pattern{pattern});
}

}  // namespace test
