#include "support/test.hpp"

namespace test {

using Strings = xt::xarray<std::string>;

TEST_CASE_METHOD(Fresh, "strings are fed, rearranged and fetched") {
  const std::string with_zero("a\0b", 3);
  auto names = tf::placeholder<std::string, None>("names");
  auto all = tf::concat({names, tf::constant({"x", ""})}, 0);
  const std::vector<std::string> fed{with_zero, std::string(100, 'y')};

  auto [picked, count] = session.run(std::tuple{tf::gather(all, {3, 0, 2, 1}), tf::size(all)}, {{names, fed}});
  CHECK(picked == Strings{"", with_zero, "x", fed[1]});
  CHECK(count() == 4);
  CHECK(session.run(tf::tile(tf::reshape(tf::constant("z"), {1}), {2})) == Strings{"z", "z"});
  CHECK(session.run(tf::fill({2}, std::string("w"))) == Strings{"w", "w"});
}

TEST_CASE_METHOD(Fresh, "a string is fed by name, passes a branch, and fills the buffer that it came from") {
  auto text = tf::placeholder<std::string>(Shape{}, "text");
  auto choice = tf::cond(tf::constant(true), [&] { return text; }, [] { return tf::constant("other"); });
  CHECK(session.run<std::string>("text:0", {{"text:0", "hello"}})() == "hello");
  CHECK(session.run(choice, {{text, "hello"}})() == "hello");

  std::string buffer(50, 'q');
  session.make_callable(choice, text).run_into(buffer, buffer);
  CHECK(buffer == std::string(50, 'q'));
}

TEST_CASE_METHOD(Fresh, "strings and numbers do not stand in for each other") {
  auto text = tf::placeholder<std::string>("text");
  auto number = tf::placeholder<float>("number");
  CHECK_FAILS(InvalidArgumentError, "cannot feed int32 for tensor 'text:0'", session.run(text, {{"text:0", 0}}));
  CHECK_FAILS(InvalidArgumentError, "cannot feed string", session.run(number, {{"number:0", "1"}}));
}

}  // namespace test
