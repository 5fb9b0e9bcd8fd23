#include <catch2/generators/catch_generators.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>

#include "data/support.hpp"

namespace test::pipelines {

/// The batches of a producer of 0 to 4.
inline std::string batches(const tf::train::InputProducerOptions& producing, tf::Dim size,
                           const tf::train::BatchOptions& batching = {}) {
  Fresh fresh;
  const auto [batch] =
      tf::train::batch(tf::train::slice_input_producer(std::tuple{tf::range(5)}, producing), size, batching);
  fresh.session.run(tf::local_variables_initializer());
  tf::train::Coordinator coordinator;
  tf::train::start_queue_runners(fresh.session, coordinator);
  std::string text = drain(fresh.session, batch);
  coordinator.join();
  return text;
}

TEST_CASE("producers and batches count epochs as in TensorFlow") {
  CHECK(batches({.num_epochs = 1, .shuffle = false}, 2) == "[0, 1] [2, 3]");
  CHECK(batches({.num_epochs = 1, .shuffle = false}, 2, {.allow_smaller_final_batch = true}) == "[0, 1] [2, 3] [4]");
  CHECK(batches({.num_epochs = 2, .shuffle = false}, 3) == "[0, 1, 2] [3, 4, 0] [1, 2, 3]");
  CHECK(batches({.num_epochs = 2, .seed = 1}, 5) == "[2, 4, 0, 3, 1] [2, 3, 0, 4, 1]");
  CHECK(batches({.num_epochs = 1, .shuffle = false, .capacity = 1}, 4, {.capacity = 1}) == "[0, 1, 2, 3]");
  CHECK_FAILS(InvalidArgumentError, "num_epochs must be positive", batches({.num_epochs = 0}, 2));
  CHECK_FAILS(InvalidArgumentError, "at least 1 element", batches({}, 0));
}

TEST_CASE_METHOD(Fresh, "runners are collected, started once, and report their errors") {
  const auto [item] = tf::train::slice_input_producer(std::tuple{tf::range(5)}, {.num_epochs = 1});
  const auto [batch] = tf::train::batch(std::tuple{item}, 2);
  const tf::train::QueueRunner bare(tf::FIFOQueue<int>(1), {tf::no_op()});
  CHECK(tf::get_collection(tf::GraphKeys::queue_runners).size() == 2);
  CHECK(tf::local_variables().at(0).name() == "input_producer/input_producer/limit_epochs/epochs:0");
  CHECK(batch.shape() == Shape{2});
  tf::train::Coordinator coordinator;

  SECTION("they were never started") {
    CHECK_FAILS(FailedPreconditionError, "start_queue_runners", session.run(batch));
  }
  SECTION("the local variables are not initialized") {
    tf::train::start_queue_runners(session, coordinator);
    CHECK_FAILS(OutOfRangeError, "epochs' is not initialized", session.run(batch));
    CHECK_FAILS(FailedPreconditionError, "not initialized", coordinator.join());
  }
  SECTION("the last epoch requests no stop") {
    session.run(tf::local_variables_initializer());
    CHECK(tf::train::start_queue_runners(session, coordinator) == 2);
    CHECK(tf::train::start_queue_runners(session, coordinator) == 0);
    drain(session, batch);
    coordinator.join();
    CHECK_FALSE(coordinator.should_stop());
  }
}

TEST_CASE_METHOD(Fresh, "an endless producer stops with its coordinator or its session") {
  const auto queue = tf::train::string_input_producer({"a", "b", "c", "d", "e"}, {.shuffle = false, .capacity = 3});
  const auto size = queue.size();
  std::optional<tf::train::Coordinator> coordinator(std::in_place);
  tf::train::start_queue_runners(session, *coordinator);
  await([&] { return session.run(size)() == 3; });

  SECTION("what was queued stays") {
    coordinator.reset();
    CHECK(drain(session, queue.dequeue()) == "a b c");
  }
  SECTION("closing the session is no error") {
    session.close();
    CHECK_NOTHROW(coordinator->join());
  }
}

TEST_CASE_METHOD(Fresh, "a queue keeps order and components, and closes") {
  const tf::FIFOQueue<float, std::string> queue(5, {.shapes = {{2}, Shape{}}});
  session.run(queue.enqueue(Floats{1, 2}, std::string("a")));
  session.run(queue.enqueue_many(Floats{{3, 4}, {5, 6}}, tf::constant({"b", "c"})));
  session.run(queue.close());
  CHECK(session.run(queue.is_closed())());
  CHECK_FAILS(CancelledError, "is closed", session.run(queue.enqueue(Floats{0, 0}, std::string())));

  const auto [row, name] = session.run(queue.dequeue());
  CHECK((row == Floats{1, 2} && name() == "a"));
  CHECK_FAILS(OutOfRangeError, "has 2 of the 3", session.run(queue.dequeue_many(3)));
  CHECK(drain(session, std::get<1>(queue.dequeue_up_to(3))) == "[b, c]");

  CHECK_FAILS(InvalidArgumentError, "takes [float32 (2), string ()], not [float32 (1)",
              queue.enqueue(Floats{1}, std::string()));
  CHECK_FAILS(InvalidArgumentError, "same length", queue.enqueue_many(Floats{{1, 2}}, tf::constant({"b", "c"})));
  CHECK_FAILS(InvalidArgumentError, "capacity must be positive", tf::FIFOQueue<int>(0));
  CHECK_FAILS(InvalidArgumentError, "min_after_dequeue", tf::RandomShuffleQueue<int>(3, 3));
}

TEST_CASE_METHOD(Fresh, "closing a queue lets a pending enqueue finish, unless it cancels that") {
  const bool cancel = GENERATE(false, true);
  const tf::FIFOQueue<int> queue(1);
  const auto enqueue = queue.enqueue_many(Ints{1, 2, 3}), close = queue.close({.cancel_pending_enqueues = cancel});
  const auto size = queue.size();
  const auto next = queue.dequeue();
  std::string error;
  std::thread producer([&] { error = message_of<tf::CancelledError>([&] { session.run(enqueue); }); });
  await([&] { return session.run(size)() == 1; });
  session.run(close);
  CHECK(drain(session, next) == (cancel ? "1" : "1 2 3"));
  producer.join();
  CHECK_THAT(error, ContainsSubstring(cancel ? "cancelled" : "nothing was thrown"));
}

TEST_CASE_METHOD(Fresh, "shuffle_batch on several threads gives each element once, with its components together") {
  const auto slices = tf::train::slice_input_producer(std::tuple{tf::range(100), tf::range(100) * 2},
                                                      {.num_epochs = 1, .shuffle = false});
  const auto batch = tf::train::shuffle_batch(slices, 7, 30, 20, {.num_threads = 3, .allow_smaller_final_batch = true});
  session.run(tf::local_variables_initializer());
  tf::train::Coordinator coordinator;
  CHECK(tf::train::start_queue_runners(session, coordinator) == 4);
  std::vector<int> seen;
  for (int run = 0; run < 15; ++run) {
    const auto [numbers, doubled] = session.run(batch);
    CHECK(doubled == 2 * numbers);
    seen.insert(seen.end(), numbers.begin(), numbers.end());
  }
  CHECK_FAILS(OutOfRangeError, "closed", session.run(batch));
  CHECK_FALSE(std::is_sorted(seen.begin(), seen.end()));
  CHECK((seen.size() == 100 && std::set(seen.begin(), seen.end()).size() == 100));
}

TEST_CASE_METHOD(Fresh, "a trainer and a runner that both write variables wait for each other without deadlock") {
  const tf::Variable produced(0), total(0);
  const tf::FIFOQueue<int> queue(1, {.shapes = {Shape{}}});
  tf::train::add_queue_runner({queue, {queue.enqueue(produced.assign_add(1))}});
  const auto step = total.assign_add(queue.dequeue());
  initialize();
  tf::train::Coordinator coordinator;
  tf::train::start_queue_runners(session, coordinator);
  for (int run = 0; run < 200; ++run) session.run(step);
  coordinator.request_stop();
  coordinator.join();
  CHECK(session.run(total)() == 200 * 201 / 2);
}

TEST_CASE_METHOD(Fresh, "a stop wakes a thread that waits for a queue which no runner fills") {
  const auto next = tf::FIFOQueue<int>(1).dequeue();
  tf::train::Coordinator coordinator;
  coordinator.start_thread([&] { session.run(next); });
  CHECK_FALSE(coordinator.wait_for_stop(std::chrono::milliseconds(1)));
  coordinator.request_stop();
  CHECK_NOTHROW(coordinator.join());
}

TEST_CASE("a coordinator throws the first error, but not the end of the input") {
  const Warnings warnings;
  {
    tf::train::Coordinator coordinator;
    coordinator.stop_on_exception([] { throw tf::OutOfRangeError("end"); });
    CHECK(coordinator.should_stop());
    CHECK_NOTHROW(coordinator.join());

    coordinator.clear_stop();
    coordinator.register_thread(
        std::thread([&] { coordinator.stop_on_exception([] { throw std::domain_error("first"); }); }));
    coordinator.wait_for_stop();
    coordinator.request_stop(std::make_exception_ptr(std::range_error("second")));
    CHECK_THROWS_AS(coordinator.join(), std::domain_error);
    coordinator.start_thread([] { throw std::range_error("unseen"); });
  }
  CHECK_THAT(Warnings::text, ContainsSubstring("unseen"));
}

TEST_CASE("a timeout beyond the clock's range waits for the stop") {
  tf::train::Coordinator coordinator;
  CHECK_FALSE(coordinator.wait_for_stop(std::chrono::hours::min()));
  coordinator.start_thread([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    coordinator.request_stop();
  });
  CHECK(coordinator.wait_for_stop(std::chrono::hours::max()));
}

TEST_CASE("runners and iterators do not keep their graph alive") {
  std::weak_ptr<tf::detail::GraphStore> store;
  {
    const Fresh fresh;
    store = store_of(fresh.graph).weak_from_this();
    tf::train::batch(std::tuple{tf::constant(1)}, 2);
    data::range(tf::placeholder<int>()).make_initializable_iterator().get_next();
  }
  CHECK(store.expired());
}

}  // namespace test::pipelines
