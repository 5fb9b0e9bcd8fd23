#include "data/support.hpp"

namespace test::pipelines {

TEST_CASE_METHOD(Fresh, "an initializable iterator behaves as in TensorFlow") {
  const auto iterator = data::range(3).make_initializable_iterator();
  const auto x = iterator.get_next();
  CHECK_FAILS(FailedPreconditionError, "run its initializer", session.run(x));
  session.run(iterator.initializer());
  const auto [first, shifted] = session.run(std::tuple{x, x + 10});
  CHECK((first() == 0 && shifted() == 10));
  CHECK(drain(session, x) == "1 2");
  CHECK_FAILS(OutOfRangeError, "has ended", session.run(x));
  session.run(iterator.initializer());
  CHECK(drain(session, x) == "0 1 2");
}

TEST_CASE_METHOD(Fresh, "the initializer repeats a seeded order, draws a new unseeded one, and keeps a cache") {
  const auto twice = [&](const Numbers& numbers) {
    const auto iterator = numbers.batch(50).make_initializable_iterator();
    const auto next = iterator.get_next();
    session.run(iterator.initializer());
    const Longs first = session.run(next);
    session.run(iterator.initializer());
    return first == session.run(next);
  };
  CHECK(twice(data::range(50).shuffle(50, {.seed = 1})));
  CHECK_FALSE(twice(data::range(50).shuffle(50)));
  CHECK(twice(data::range(50).shuffle(50).cache()));
}

TEST_CASE_METHOD(Fresh, "placeholders feed a dataset through its initializer") {
  const auto values = tf::placeholder<float, None>("values");
  const auto size = tf::placeholder<int>(Shape{}, "size");
  const auto dataset = data::from_tensor_slices(values).cache().batch(size);
  CHECK_FAILS(InvalidArgumentError, "make_initializable_iterator", dataset.make_one_shot_iterator());
  CHECK_FAILS(InvalidArgumentError, "make_initializable_iterator", dataset.begin());
  CHECK(elements(data::from_tensor_slices(tf::constant({1.5F, 2.F}))) == "1.5 2");

  const auto iterator = dataset.make_initializable_iterator();
  const auto next = iterator.get_next();
  session.run(iterator.initializer(), {{values, {1, 2, 3}}, {size, 2}});
  CHECK(drain(session, next) == "[1, 2] [3]");
  session.run(iterator.initializer(), {{values, {4, 5}}, {size, 1}});
  CHECK(drain(session, next) == "[4] [5]");
  CHECK_FAILS(InvalidArgumentError, "batch_size", session.run(iterator.initializer(), {{values, {4, 5}}, {size, 0}}));
}

TEST_CASE_METHOD(Fresh, "one iterator switches between datasets") {
  const auto iterator = data::Iterator<std::int64_t>::from_structure({Shape{None}});
  const auto next = iterator.get_next();
  const auto training = iterator.make_initializer(data::range(4).repeat().batch(3));
  const auto validation = iterator.make_initializer(data::range(10, 12).batch(2));
  CHECK(next.shape() == Shape{None});
  session.run(training);
  CHECK(drain(session, next, 2) == "[0, 1, 2] [3, 0, 1]");
  session.run(validation);
  CHECK(drain(session, next) == "[10, 11]");
  CHECK_FAILS(InvalidArgumentError, "gives [int64 (None)], not [int64 ()]", iterator.make_initializer(data::range(1)));
  CHECK_FAILS(InvalidArgumentError, "make_initializable_iterator", iterator.initializer());
}

TEST_CASE_METHOD(Fresh, "a handle switches between iterators, each of which keeps its place") {
  const auto handle = tf::placeholder<std::string>(Shape{}, "handle");
  const auto next = data::Iterator<std::int64_t>::from_string_handle(handle).get_next();
  const std::string low = session.run(data::range(5).make_one_shot_iterator().string_handle())();
  const std::string high = session.run(data::range(10, 15).make_one_shot_iterator().string_handle())();
  const std::string other = session.run(data::from_tensor_slices(Floats{1}).make_one_shot_iterator().string_handle())();
  std::string text;
  for (const std::string& chosen : {low, high, low, high}) text += concat(session.run(next, {{handle, chosen}})(), " ");
  CHECK(text == "0 10 1 11 ");
  CHECK_FAILS(NotFoundError, "string_handle", session.run(next, {{handle, "handle"}}));
  CHECK_FAILS(InvalidArgumentError, "gives [float32 ()]", session.run(next, {{handle, other}}));
}

TEST_CASE_METHOD(Fresh, "the end of a dataset changes no variable, and a declared shape is checked") {
  const tf::Variable count(0);
  const auto iterator = data::range(3).batch(2).make_one_shot_iterator();
  const tf::ControlDependencies after({count.assign_add(1)});
  const tf::Tensor<std::int64_t, 2> pair = iterator.get_next();
  session.run(count.initializer());
  CHECK(drain(session, tf::Tensor<std::int64_t>(pair)) == "[0, 1] !");
  CHECK(session.run(count)() == 1);
}

TEST_CASE_METHOD(Fresh, "a worker may use the session whose run waits for it") {
  const tf::Variable<std::int64_t> total(std::int64_t{0});
  const auto add = total.assign_add(1);
  const Numbers sums = data::range(3).map([&](const Longs&) { return session.run(add); }).prefetch(1);
  const tf::Tensor<std::int64_t> next = sums.make_one_shot_iterator().get_next() + 0 * total;
  initialize();
  CHECK(drain(session, next) == "1 2 3");
}

TEST_CASE_METHOD(Fresh, "closing a session ends a run that waits for a dataset") {
  static std::atomic<bool> searching;  // the worker lives on until the session goes
  searching = false;
  const auto nothing = data::range(1).repeat().filter([](const Longs&) { return !(searching = true); });
  const auto next = nothing.prefetch(1).make_one_shot_iterator().get_next();
  std::thread closer([&] {
    await([&] { return searching.load(); });
    session.close();
  });
  CHECK_FAILS(CancelledError, "the session was closed", session.run(next));
  closer.join();
}

}  // namespace test::pipelines
