#include <sstream>

#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "a default session serves eval and run, until it is closed") {
  const tf::Variable w(2.f);
  auto x = tf::placeholder<float>("x");
  CHECK_FAILS(FailedPreconditionError, "no default session", w.eval());
  const auto current = session.as_default();
  w.initializer().run();
  CHECK((w * x + 1).eval({{x, 3}})() == 7);
  w.assign(x).op().run({{x, 4}});
  CHECK(w.eval()() == 4);
  session.close();
  CHECK_FAILS(FailedPreconditionError, "closed", w.eval());
}

TEST_CASE_METHOD(Fresh, "building inside the loop gives one warning that names the line") {
  static std::vector<std::string> warnings;
  const auto previous = tf::set_warning_handler([](const std::string& message) { warnings.push_back(message); });
  auto x = tf::constant(1.f);
  for (int i = 0; i < 100; ++i) session.run(x);
  CHECK(warnings.empty());
  const int line = __LINE__ + 1;
  for (int i = 0; i < 100; ++i) session.run(x * i);
  tf::set_warning_handler(previous);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], ContainsSubstring("debugging.cpp:" + std::to_string(line)));
}

TEST_CASE_METHOD(Fresh, "check_numerics stops at the first bad value, and changes no variable") {
  const tf::Variable steps(0.f), w(1.f);
  auto x = tf::placeholder<float>("x");
  const int line = __LINE__ + 1;
  const tf::Tensor<float> y = tf::tanh(tf::log(x * 2, "culprit"));
  const auto train = tf::group(steps.assign_add(1), w.assign(w / y));
  tf::Session careful({.check_numerics = true});
  careful.run(tf::global_variables_initializer());
  CHECK_FAILS(InvalidArgumentError, "Log 'culprit': element 1 of its result, of shape (2), is NaN",
              careful.run(y, {{x, {1, -1}}}));
  CHECK_FAILS(InvalidArgumentError, "debugging.cpp:" + std::to_string(line), careful.run(y, {{x, 0}}));
  CHECK_FAILS(InvalidArgumentError, "is infinite", careful.run(train, {{x, 0.5}}));
  CHECK(careful.run(steps)() == 0);
  CHECK(session.run(y, {{x, 0}})() == -1);
}

TEST_CASE_METHOD(Fresh, "a profile has a row for each kernel, or without fusion for each op", "[cpu]") {
  auto x = tf::constant(Floats{{1, 2}, {3, 4}});
  const tf::Tensor<float> y = tf::tanh(tf::matmul(x, x) + 1);
  CHECK(session.profile(y).kernels.size() == 2);
  const tf::Profile profile = tf::Session({.fuse = false}).profile(y);
  REQUIRE(profile.kernels.size() == 3);
  CHECK(std::ranges::is_sorted(profile.kernels, std::greater{}, &tf::ProfiledKernel::seconds));
  std::ostringstream text;
  text << profile;
  CHECK_THAT(text.str(), ContainsSubstring("1  add: AddV2"));
}

}  // namespace test
