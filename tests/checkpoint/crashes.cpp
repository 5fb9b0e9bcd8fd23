// These fork. Windows has its own in tests/windows.
#ifndef _WIN32

#include <sys/resource.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "checkpoint/support.hpp"

namespace test::checkpoints {

/// Runs `body` in a child process, whose exit status is 0, 1 for ResourceExhaustedError, or 2 for any other error.
pid_t start_child(const std::function<void()>& body) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  try {
    body();
  } catch (const tf::ResourceExhaustedError&) {
    ::_exit(1);
  } catch (...) {
    ::_exit(2);
  }
  ::_exit(0);
}

int status_of(pid_t child) {
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

/// A model whose weights all equal its step, so that a mixture of two checkpoints shows.
struct Counting : Saving {
  const tf::Variable<int> weights{Ints(xt::zeros<int>({20'000}))};
  const tf::Variable<int> step{0};
  const tf::Operation advance = tf::group(weights.assign_add(Ints(xt::ones<int>({20'000}))), step.assign_add(1));

  int restore_latest(const Saver& saver) {
    saver.restore(session, tf::train::latest_checkpoint(folder.path()).value());
    const int found = session.run(step)();
    const Ints values = session.run(weights);
    REQUIRE(std::count(values.data(), values.data() + values.size(), found) == 20'000);
    return found;
  }
};

TEST_CASE_METHOD(Counting, "kill -9 at 200 random moments of saving never loses the last good checkpoint") {
  const Saver saver({.max_to_keep = 1});
  const auto save = [&](bool overwrites) {
    saver.save(session, prefix, overwrites ? tf::train::SaveOptions{} : tf::train::SaveOptions{.global_step = step});
  };
  initialize();
  std::mt19937 random(3);
  for (const bool overwrites : {false, true}) {
    save(overwrites);
    for (int round = 0; round < 100; ++round) {
      std::array<int, 2> pipe{};
      REQUIRE(::pipe(pipe.data()) == 0);
      const pid_t child = start_child([&] {
        saver.recover_last_checkpoints({tf::train::latest_checkpoint(folder.path()).value()});
        for (int saved = 0; ::write(pipe[1], &saved, sizeof saved) > 0; saved = session.run(step)()) {
          session.run(advance);
          save(overwrites);
        }
      });
      REQUIRE(child > 0);
      ::close(pipe[1]);
      // The time of one save sets the range of the moments, on any disk.
      int confirmed = 0;
      const auto receive = [&] { return ::read(pipe[0], &confirmed, sizeof confirmed) > 0; };
      receive();
      const auto start = std::chrono::steady_clock::now();
      receive();
      std::this_thread::sleep_for((std::chrono::steady_clock::now() - start) * (random() % 1000) / 1000);
      ::kill(child, SIGKILL);
      REQUIRE(status_of(child) == -SIGKILL);
      while (receive()) continue;
      ::close(pipe[0]);
      const int found = restore_latest(saver);
      REQUIRE((found == confirmed || found == confirmed + 1));
    }
  }
  save(true);
  for (const std::string& name : list_folder(folder.path())) CHECK_THAT(name, !ContainsSubstring("tmp"));
}

TEST_CASE_METHOD(Counting, "a save that runs out of space leaves the folder as it was") {
  const Saver saver({.max_to_keep = 1});
  initialize();
  saver.save(session, prefix);
  const Names before = list_folder(folder.path());
  for (const rlim_t room : {0, 100, 70'000, 80'003}) {
    for (const std::string& target : {prefix, prefix + "-next"}) {
      const pid_t child = start_child([&] {
        std::signal(SIGXFSZ, SIG_IGN);
        const rlimit limit{room, room};
        ::setrlimit(RLIMIT_FSIZE, &limit);
        session.run(advance);
        saver.save(session, target);
      });
      REQUIRE(child > 0);
      CHECK(status_of(child) == 1);
      CHECK(list_folder(folder.path()) == before);
      CHECK(restore_latest(saver) == 0);
    }
  }
}

}  // namespace test::checkpoints

#endif
