#include <atomic>
#include <thread>

#include "data/support.hpp"
#include "support/process.hpp"

namespace test::pipelines {

/// A step that writes `before`, and then waits for an element that `meanwhile` gives.
struct Waiting : Fresh {
  Waiting() {
    const tf::ControlDependencies after({before.assign_add(1)});
    step = data::from_generator([this] { return meanwhile(); }).make_one_shot_iterator().get_next();
  }

  const tf::Variable<int> before{0, {"before"}}, other{0, {"other"}};
  std::function<std::optional<int>()> meanwhile;
  tf::Tensor<int> step;
};

TEST_CASE_METHOD(Waiting, "a run that fails while it waits on an iterator keeps no write, and shows none") {
  const auto write_other = other.assign_add(before + 10);
  initialize();
  for (const std::optional<int> element : {std::optional(7), std::optional<int>()}) {
    const int start = session.run(before)();
    meanwhile = [&] {
      CHECK(session.run(before)() == start);
      std::thread([&] { session.run(write_other); }).join();
      return element;
    };
    CHECK(drain(session, step, 1) == (element ? "7" : ""));
    CHECK(session.run(before)() == 1);
  }
  CHECK(session.run(other)() == 10 + 11);
}

TEST_CASE_METHOD(Waiting, "a run that writes the variables of a waiting step comes after it") {
  const auto twice = before.assign(before * 2);
  initialize();
  std::thread rival;
  meanwhile = [&] {
    CHECK_FAILS(FailedPreconditionError, "variable 'before'", session.run(twice));
    rival = std::thread([&] { session.run(twice); });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return std::optional(7);
  };
  session.run(step);
  rival.join();
  CHECK(session.run(before)() == 2);
}

TEST_CASE_METHOD(Fresh, "a step gets its input before it reads a variable") {
  const tf::Variable total(1);
  const auto doubled = tf::identity(total * 2);
  const auto bump = total.assign_add(10);
  const auto next =
      data::from_generator([&] { return std::optional(session.run(bump)()); }).make_one_shot_iterator().get_next();
  initialize();
  CHECK(session.run(total.assign(doubled + next))() == 33);
}

#ifndef _WIN32
TEST_CASE("a forked child can end while the parent's threads wait for input") {
  pid_t child = 0;
  {
    Fresh fresh;
    const auto next = data::range(100).prefetch(2).make_one_shot_iterator().get_next();
    fresh.session.run(next);
    tf::train::Coordinator coordinator;
    coordinator.start_thread([&] { coordinator.wait_for_stop(); });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    child = ::fork();
    if (child == 0) ::alarm(20);
    if (child == 0 && drain(fresh.session, next, 1) != "!") ::_exit(1);
  }
  if (child == 0) ::_exit(0);
  CHECK(ended_well(child));
}
#endif

}  // namespace test::pipelines
