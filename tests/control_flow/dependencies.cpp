#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "control dependencies bind what is built under them") {
  const tf::Variable counter(0);
  auto bump = counter.assign_add(1);
  auto before = tf::constant(1);
  const auto runs_it = [&](const tf::Operation& op, const tf::Feeds& feeds = {}) {
    session.run(counter.initializer());
    session.run(op, feeds);
    return counter.eval(session)() == 1;
  };
  const tf::ControlDependencies after({bump});
  CHECK(!runs_it(before));
  CHECK(runs_it(tf::identity(before)));
  CHECK(runs_it(tf::no_op()));
  CHECK(runs_it(tf::no_op(), {{bump, 5}}));
  CHECK(!runs_it(tf::Variable(1).initializer()));
  {
    const tf::ControlDependencies none({});
    CHECK(runs_it(tf::constant(1)));
  }
  const tf::ControlDependencies lifted(std::nullopt);
  CHECK(!runs_it(tf::constant(1)));
}

}  // namespace test
