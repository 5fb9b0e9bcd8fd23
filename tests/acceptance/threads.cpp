// Many threads on one session, queues and prefetch. Above all, this is for ThreadSanitizer to watch.
#include <weft/data.hpp>
#include <weft/weft.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

#include "check.hpp"

using weft::None;

/// Calls `work(0)` to `work(count - 1)` at the same time.
void in_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

void eight_threads_infer_while_one_trains() {
  FRESH_GRAPH;
  const auto x = weft::placeholder<float, None, 64>("x");
  const auto w = weft::get_variable<float, 64, 128>("w", weft::zeros_initializer());
  const auto b = weft::get_variable<float, 128>("b", weft::zeros_initializer());
  const weft::Tensor<float> y = weft::matmul(x, w) + b;
  const auto step = weft::train::get_or_create_global_step();
  // For one row of ones each step adds exactly 1 to every weight, so a reader can tell a step that is half done.
  const auto train = weft::train::GradientDescentOptimizer(1).minimize(-weft::reduce_sum(y), {.global_step = step});
  weft::Session session({.threads = 3});
  session.run(weft::global_variables_initializer());

  constexpr int readers = 8, steps = 60;
  std::atomic<int> answers = 0, torn = 0;
  std::atomic<bool> is_trained = false;
  in_threads(readers + 1, [&](int thread) {
    // The counters are relaxed so that they order nothing, which could hide a race in the session.
    constexpr auto relaxed = std::memory_order_relaxed;
    if (thread == readers) {
      for (int i = 0; i < steps; ++i) {
        while (answers.load(relaxed) < 4 * i) std::this_thread::yield();
        session.run(train, {{x, filled<float>({1, 64}, 1)}});
      }
      is_trained.store(true, relaxed);
      return;
    }
    auto infer = session.make_callable(std::tuple{y, step}, x);
    for (int i = 0; i < 12 || !is_trained.load(relaxed); ++i) {
      // More shapes than a session remembers, and some large enough for its pool.
      const Floats ones = filled<float>({i % 12 == 11 ? 300 : 1 + i % 12, 64}, 1);
      const auto [got, seen] = thread % 2 == 0 ? infer(ones) : session.run(std::tuple{y, step}, {{x, ones}});
      const auto want = static_cast<float>(65 * seen());
      if (std::count(got.data(), got.data() + got.size(), want) != std::ssize(got)) torn.fetch_add(1, relaxed);
      answers.fetch_add(1, relaxed);
    }
  });
  CHECK(torn == 0);
  CHECK(session.run(step)() == steps && session.run(b)(127) == steps);
}

void threads_draw_different_random_numbers() {
  FRESH_GRAPH;
  const auto noise = weft::random_uniform<double>({4});
  weft::Session session;
  std::vector<double> drawn(400);
  in_threads(8, [&](int thread) {
    for (int i = 0; i < 50; ++i) drawn[50 * thread + i] = session.run(noise)(0);
  });
  std::ranges::sort(drawn);
  CHECK(std::ranges::adjacent_find(drawn) == drawn.end());
}

/// Runs `step` on four threads until the input ends.
void drain(weft::Session& session, const weft::Operation& step) {
  in_threads(4, [&](int) {
    try {
      while (true) session.run(step);
    } catch (const weft::OutOfRangeError&) {
      return;
    }
  });
}

void queues_give_each_element_once() {
  FRESH_GRAPH;
  const auto slices = weft::train::slice_input_producer(std::tuple{weft::range(200)}, {.num_epochs = 2});
  const auto [batch] =
      weft::train::shuffle_batch(slices, 7, 30, 10, {.num_threads = 3, .allow_smaller_final_batch = true});
  const weft::Variable total(0);
  const weft::Operation step = weft::group(total.assign_add(weft::reduce_sum(batch)));
  weft::Session session;
  session.run(weft::group(weft::global_variables_initializer(), weft::local_variables_initializer()));
  weft::train::Coordinator coordinator;
  weft::train::start_queue_runners(session, coordinator);
  drain(session, step);
  coordinator.join();
  CHECK(session.run(total)() == 199 * 200);
}

void a_stop_ends_producers_and_consumers() {
  FRESH_GRAPH;
  const weft::Variable produced(0), consumed(0);
  const weft::FIFOQueue<int> queue(2, {.shapes = {weft::Shape{}}});
  const weft::Operation enqueue = queue.enqueue(produced.assign_add(1));
  weft::train::add_queue_runner({queue, {enqueue, enqueue}});
  const weft::Operation step = weft::group(queue.dequeue(), consumed.assign_add(1));
  weft::Session session;
  session.run(weft::global_variables_initializer());
  weft::train::Coordinator coordinator;
  weft::train::start_queue_runners(session, coordinator);
  std::thread consumers([&] { drain(session, step); });
  while (session.run(consumed)() < 100) std::this_thread::yield();
  coordinator.request_stop();
  coordinator.join();
  consumers.join();
  CHECK(session.run(queue.is_closed())() && session.run(queue.size())() == 0);
}

void prefetch_gives_each_element_once() {
  FRESH_GRAPH;
  const auto twice = [](const xt::xarray<std::int64_t>& x) { return static_cast<int>(2 * x()); };
  const auto batches = weft::data::range(300).prefetch(4).map(twice, {.num_parallel_calls = 3}).batch(7).prefetch(2);
  const auto iterator = batches.make_initializable_iterator();
  const weft::Variable total(0);
  const weft::Operation step = weft::group(total.assign_add(weft::reduce_sum(iterator.get_next())));
  weft::Session session;
  for (const bool to_the_end : {true, false, true, false}) {
    session.run(iterator.initializer());
    session.run(total.initializer());
    // Stopping early leaves threads at work, for the initializer or the end of the session to stop.
    to_the_end ? drain(session, step) : session.run(step);
    CHECK(session.run(total)() == (to_the_end ? 299 * 300 : 6 * 7));
  }
}

int main() {
  eight_threads_infer_while_one_trains();
  threads_draw_different_random_numbers();
  queues_give_each_element_once();
  a_stop_ends_producers_and_consumers();
  prefetch_gives_each_element_once();
  return report();
}
