#include <weft/data.hpp>
#include <weft/summary/reader.hpp>
#include <weft/summary/scalar.hpp>
#include <weft/supervisor.hpp>

#include <csignal>
#include <thread>

#include "checkpoint/support.hpp"

namespace test::checkpoints {

using tf::train::Supervisor;

/// Training on shuffled input and noise, with a summary that depends on both.
struct Training : Fresh {
  Training() {
    tf::set_random_seed(1);
    const auto numbers = tf::data::from_tensor_slices(Floats{1, 2, 3, 4, 5, 6, 7});
    const tf::Tensor<float> x = numbers.shuffle(4, {.seed = 2}).repeat().make_one_shot_iterator().get_next();
    const tf::Tensor<float> change = x * tf::random_uniform({});
    tf::summary::scalar("change", change);
    train = tf::group(w.assign_add(change), step.assign_add(1));
  }

  /// Presses Ctrl-C at `interrupt_at`, and gives the weight.
  float supervise(const tf::train::SupervisorOptions& options, int last_step, int interrupt_at = -1) {
    Supervisor supervisor(options);
    auto managed = supervisor.managed_session({.threads = 1});
    while (!supervisor.should_stop() && managed.run(step)() < last_step) {
      managed.run(train);
      if (managed.run(step)() == interrupt_at) std::raise(SIGINT);
    }
    supervisor.stop();
    CHECK(supervisor.interrupted() == (interrupt_at >= 0));
    return managed.run(w)();
  }

  const tf::Variable<float> w{0.0F, {.name = "w"}};
  const tf::ScalarVariable<std::int64_t> step = tf::train::get_or_create_global_step();
  tf::Operation train;
};

std::map<std::int64_t, float> logged(const std::string& folder, const std::string& tag) {
  std::map<std::int64_t, float> values;
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with("events")) continue;
    for (const tf::summary::Event& event : tf::train::summary_iterator(tf::detail::join_path(folder, name))) {
      if (!event.summary.empty() && event.summary[0].tag == tag) values[event.step] = *event.summary[0].simple_value;
    }
  }
  return values;
}

TEST_CASE("supervised training saves on Ctrl-C, and resumes with the same bits as an unbroken run") {
  const TemporaryFolder folder;
  const float unbroken = Training().supervise({}, 20);

  int starts = 0;
  const tf::train::SupervisorOptions options{.logdir = folder.path(),
                                             .init_fn = [&](tf::Session& /*session*/) { ++starts; },
                                             .save_summaries_secs = 1e-9,
                                             .save_model_secs = 1e-9};
  const auto handler = std::signal(SIGINT, SIG_IGN);
  Training().supervise(options, 20, 9);
  CHECK(std::signal(SIGINT, handler) == SIG_IGN);
  CHECK(tf::train::latest_checkpoint(folder.path()) == folder / "model.ckpt-9");
  CHECK(Training().supervise(options, 20) == unbroken);
  CHECK(starts == 1);

  CHECK(tf::train::get_checkpoint_state(folder.path()).value().all_model_checkpoint_paths.size() == 5);
  CHECK(!tf::train::checkpoint_exists(folder / "model.ckpt-9"));
  float total = 0;
  for (const auto& [step, change] : logged(folder.path(), "change")) total += change;
  CHECK(near(Floats(total), Doubles(unbroken)));
}

TEST_CASE_METHOD(Saving, "a Supervisor feeds queues, and works for a loop that never asks it") {
  const auto [item] = tf::train::slice_input_producer(std::tuple{tf::constant(Floats{2, 2})}, {.num_epochs = 1});
  const tf::Variable sum(0.0F, {.name = "sum"});
  const auto add = sum.assign_add(item);
  tf::summary::scalar("total", sum);
  Supervisor supervisor({.logdir = folder.path(), .save_summaries_secs = 0.01, .save_model_secs = 0.01});
  auto managed = supervisor.managed_session();
  CHECK(graph.finalized());
  CHECK_FAILS(FailedPreconditionError, "only one", (void)supervisor.managed_session());

  tf::Session& plain = managed;
  plain.run(add);
  CHECK(plain.run(add)() == 4);
  while (tf::train::load_variable(folder.path(), "sum") != AnyArray(4.0F) || logged(folder.path(), "total")[0] != 4) {
    REQUIRE(!supervisor.coord().wait_for_stop(std::chrono::milliseconds(50)));
  }
}

TEST_CASE_METHOD(Saving, "a Supervisor's summaries share the feeds of a step, and no exception that unwinds is saved") {
  const auto scale = tf::placeholder<float>({}, "scale");
  const tf::Tensor<float> x = tf::data::from_tensor_slices(Floats{1, 2}).make_one_shot_iterator().get_next();
  const auto add = tf::Variable(0.0F, {.name = "sum"}).assign_add(scale * x);
  tf::summary::scalar("fed", scale);
  Supervisor supervisor({.logdir = folder.path()});
  CHECK_FAILS(OutOfRangeError, "ended", {
    auto managed = supervisor.managed_session();
    while (!supervisor.should_stop()) managed.run(add, {{scale, 10.0F}});
  });
  CHECK(tf::train::load_variable(folder.path(), "sum") == AnyArray(0.0F));
  CHECK(logged(folder.path(), "fed").at(0) == 10);
}

TEST_CASE("a Supervisor saves no failed run, and starts no new one over a missing checkpoint") {
  const TemporaryFolder folder;
  const auto fail_in = [&](const std::function<void(Supervisor&)>& failure) {
    const Training training;
    Supervisor supervisor({.logdir = folder.path()});
    auto managed = supervisor.managed_session();
    managed.run(training.train);
    failure(supervisor);
  };
  CHECK_FAILS(DataLossError, "here", fail_in([](Supervisor& /*supervisor*/) { throw tf::DataLossError("here"); }));
  CHECK_FAILS(DataLossError, "there", fail_in([](Supervisor& supervisor) {
                supervisor.coord().start_thread([] { throw tf::DataLossError("there"); });
                supervisor.stop();
              }));
  CHECK(tf::train::latest_checkpoint(folder.path()) == folder / "model.ckpt-0");

  fail_in([](Supervisor& /*supervisor*/) {});
  std::filesystem::remove(folder / "model.ckpt-1.data-00000-of-00001");
  CHECK_FAILS(NotFoundError, "model.ckpt-1.data", Training().supervise({.logdir = folder.path()}, 1));
}

TEST_CASE_METHOD(Saving, "a Supervisor removes only checkpoints of its own series") {
  const auto step = tf::train::get_or_create_global_step().assign_add(1);
  initialize();
  const Saver other;
  for (const char* name : {"best", "model.ckpt-best", "sub/model.ckpt-3", "model.ckpt-0"})
    other.save(session, folder / name);
  Supervisor supervisor({.logdir = folder.path(), .saver = Saver({.max_to_keep = 1})});
  supervisor.managed_session().run(step);
  for (const char* name : {"best", "model.ckpt-best", "sub/model.ckpt-3", "model.ckpt-1"})
    CHECK(tf::train::checkpoint_exists(folder / name));
  CHECK(!tf::train::checkpoint_exists(folder / "model.ckpt-0"));
}

}  // namespace test::checkpoints
