#include <catch2/generators/catch_generators.hpp>

#include <limits>
#include <optional>
#include <set>
#include <stdexcept>

#include "data/support.hpp"

namespace test::pipelines {

TEST_CASE("datasets are ordered as in TensorFlow") {
  const Numbers five = data::range(5);
  CHECK(elements(five.batch(2)) == "[0, 1] [2, 3] [4]");
  CHECK(elements(five.batch(2, {.drop_remainder = true})) == "[0, 1] [2, 3]");
  CHECK(elements(five.batch(2).repeat(2)) == "[0, 1] [2, 3] [4] [0, 1] [2, 3] [4]");
  CHECK(elements(five.repeat(2).batch(3)) == "[0, 1, 2] [3, 4, 0] [1, 2, 3] [4]");
  CHECK(elements(five.repeat(0)).empty());
  CHECK(elements(five.take(0).repeat()).empty());
  CHECK(elements(five.skip(3).take(9)) == "3 4");
  CHECK(elements(five.take(-1)) == "0 1 2 3 4");
  CHECK(elements(five.repeat().skip(-1)).empty());
  CHECK(elements(five.filter([](const auto& x) { return x > 1; }).map([](const auto& x) { return x * 2; })) == "4 6 8");
  CHECK(five.batch(2).output_shapes()[0] == Shape{None});
  CHECK(five.batch(2, {.drop_remainder = true}).output_shapes()[0] == Shape{2});
}

TEST_CASE_METHOD(Fresh, "a seed gives TensorFlow's shuffles") {
  const Numbers five = data::range(5);
  CHECK(elements(five.shuffle(1)) == "0 1 2 3 4");
  CHECK(elements(five.shuffle(5, {.seed = 1}).repeat(2).batch(5)) == "[0, 4, 3, 1, 2] [3, 1, 0, 4, 2]");
  CHECK(elements(five.repeat(2).shuffle(10, {.seed = 1}).batch(5)) == "[0, 4, 0, 1, 2] [2, 3, 3, 1, 4]");
  CHECK(elements(five.batch(2).shuffle(3, {.seed = 1})) == "[2, 3] [4] [0, 1]");
  CHECK(elements(five.shuffle(5, {.seed = 1, .reshuffle_each_iteration = false}).repeat(2).batch(5)) ==
        "[2, 4, 0, 3, 1] [2, 4, 0, 3, 1]");
  std::set<std::int64_t> firsts;
  for (const Longs& epoch : five.shuffle(3, {.seed = 1}).batch(5).repeat(40)) firsts.insert(epoch(0));
  CHECK(firsts == std::set<std::int64_t>{0, 1, 2});
}

TEST_CASE_METHOD(Fresh, "each range-for is another epoch, and each unseeded pass another order") {
  const auto first_of = [](const Numbers& numbers) { return *numbers.begin(); };
  const Numbers shuffled = data::range(50).shuffle(50).batch(50);
  const Numbers fixed = data::range(50).shuffle(50, {.reshuffle_each_iteration = false}).batch(50);
  CHECK(first_of(shuffled) != first_of(shuffled));
  CHECK(first_of(fixed) == first_of(fixed));
  CHECK(elements(shuffled) != elements(shuffled));
  Longs all = first_of(shuffled);
  std::sort(all.begin(), all.end());
  CHECK(all == xt::arange<std::int64_t>(50));
}

TEST_CASE("a range takes any step and does not overflow") {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  CHECK(elements(data::range(5, 0, -2)) == "5 3 1");
  CHECK(elements(data::range(-3)).empty());
  CHECK(elements(data::range(-most, most, most)) == concat(-most, " 0"));
  CHECK_FAILS(InvalidArgumentError, "cannot be 0", data::range(0, 1, 0));
}

TEST_CASE("components keep their types through slices, zip and map") {
  const auto pairs = data::from_tensor_slices(Ints{{1, 2}, {3, 4}}, std::vector<std::string>{"a", "b"});
  STATIC_CHECK(std::same_as<decltype(pairs), const data::Dataset<int, std::string>>);
  STATIC_CHECK(std::same_as<decltype(pairs.batch(1)), data::Dataset<int, data::Strings>>);
  CHECK(pairs.output_shapes() == std::vector{Shape{2}, Shape{}});

  const auto describe = [](const Ints& row, const std::string& name, const Longs& index) {
    return std::tuple{concat(name, text_of(row), index()), std::pair{0.5F, row + 1}};
  };
  std::string text;
  for (const auto& [names, halves, rows] : data::zip(pairs, data::range(9)).map(describe).batch(2))
    text += text_of(names) + text_of(halves) + text_of(rows);
  CHECK(text == "[a[1, 2]0, b[3, 4]1][0.5, 0.5][2, 3, 4, 5]");
}

TEST_CASE("a bad argument of a dataset is refused when it is built") {
  const Numbers five = data::range(5);
  CHECK_FAILS(InvalidArgumentError, "same length, but their shapes are (2), (1)",
              data::from_tensor_slices(Ints{1, 2}, Ints{1}));
  CHECK_FAILS(InvalidArgumentError, "scalar has no first axis", data::from_tensor_slices(1));
  CHECK_FAILS(InvalidArgumentError, "xt::xtensor<std::string, 2>",
              data::from_tensor_slices(data::Strings::from_shape({1, 1})));
  CHECK_FAILS(InvalidArgumentError, "batch_size must be at least 1, but is 0", five.batch(0));
  CHECK_FAILS(InvalidArgumentError, "buffer_size must be at least 1", five.shuffle(0));
  CHECK_FAILS(InvalidArgumentError, "repeat's count", five.repeat(-2));
  CHECK_FAILS(InvalidArgumentError, "below 2, but is 2", five.shard(2, 2));
  CHECK_FAILS(InvalidArgumentError, "prefetch's buffer_size", five.prefetch(-1));
  CHECK_FAILS(InvalidArgumentError, "num_parallel_calls", failing_at(five, 0, 0));
  CHECK_FAILS(InvalidArgumentError, "0.5 does not fit int64", five.padded_batch(2, {.padding_values = {0.5}}));
  CHECK_FAILS(InvalidArgumentError, "cannot pad int64 with string", five.padded_batch(2, {.padding_values = {""}}));
  CHECK_FAILS(InvalidArgumentError, "cannot pad shape () to (3)", five.padded_batch(2, {.padded_shapes = {Shape{3}}}));
}

TEST_CASE("padded_batch pads every axis, where batch refuses") {
  const Numbers squares = data::range(3).map([](const Longs& n) { return Longs(Longs::shape_type(2, n()), n()); });
  CHECK_FAILS(InvalidArgumentError, "cannot batch shapes (0, 0) and (1, 1)", squares.batch(2).begin());
  CHECK(*squares.padded_batch(3).begin() == Longs{{{0, 0}, {0, 0}}, {{1, 0}, {0, 0}}, {{2, 2}, {2, 2}}});

  const Numbers wide = squares.skip(1).padded_batch(2, {.padded_shapes = {{None, 3}}, .padding_values = {-1}});
  CHECK(wide.output_shapes()[0] == Shape{None, None, 3});
  CHECK(*wide.begin() == Longs{{{1, -1, -1}, {-1, -1, -1}}, {{2, 2, -1}, {2, 2, -1}}});
  CHECK_FAILS(InvalidArgumentError, "cannot pad shape (2, 2) to (1, None)",
              squares.padded_batch(3, {.padded_shapes = {{1, None}}}).begin());

  const auto words = data::range(1, 3).map([](const Longs& n) { return std::vector<std::string>(n(), "w"); });
  CHECK(elements(words.padded_batch(2, {.padding_values = {"_"}})) == "[w, _, w, w]");
}

TEST_CASE_METHOD(Fresh, "shards divide a dataset") {
  CHECK(elements(data::range(7).shard(3, 0)) == "0 3 6");
  CHECK(elements(data::range(7).shard(3, 2)) == "2 5");
}

TEST_CASE("a generator starts afresh in each pass, and ends with an exception") {
  const Numbers counted = data::from_generator([next = std::int64_t{0}]() mutable -> std::optional<std::int64_t> {
    if (next == 3) throw std::runtime_error("no more");
    return next++;
  });
  CHECK(elements(counted.repeat(2)) == "0 1 2 ! 0 1 2 !");
}

TEST_CASE("a cache computes each element once, also if a pass stops early") {
  int calls = 0;
  const Numbers cached = data::range(4).map([&](const Longs& x) { return ++calls, x(); }).cache();
  CHECK((*cached.begin())() == 0);
  CHECK(*cached.repeat(2).batch(9).begin() == Longs{0, 1, 2, 3, 0, 1, 2, 3});
  CHECK(calls == 4);
  CHECK(elements(failing_at(data::range(3), 1).cache().repeat(2)) == "0 ! 2 0 ! 2");
}

TEST_CASE("an error takes the place of its element, and nothing else is lost") {
  const int threads = GENERATE(1, 3);
  const Numbers faulty = failing_at(data::range(6), 3, threads);
  CHECK(elements(faulty.prefetch(2)) == "0 1 2 ! 4 5");
  CHECK(elements(faulty.batch(2)) == "[0, 1] ! [2, 4] [5]");
  CHECK(elements(data::zip(faulty, data::range(6)).map([](const Longs& a, const Longs& b) { return a() - b(); })) ==
        "0 0 0 ! 0 0");
  CHECK_FAILS(InvalidArgumentError, "bad 3", faulty.prefetch(1).batch(6).begin());

  const Warnings warnings;
  CHECK(elements(faulty.ignore_errors({.log_warning = true})) == "0 1 2 4 5");
  CHECK(Warnings::text == "ignored: bad 3");
  CHECK(elements(faulty.skip(3).take(0).repeat().ignore_errors()).empty());
}

TEST_CASE("a user's own exception keeps its type on the way from a worker") {
  struct Own {};
  CHECK_THROWS_AS(data::range(1).map([](const Longs&) -> int { throw Own{}; }).prefetch(1).begin(), Own);
}

TEST_CASE("a parallel map works on several elements at once, and keeps their order") {
  std::atomic<int> finished = 0;
  const auto first_is_slow = [&](const Longs& x) {
    if (x() == 0) await([&] { return finished >= 2; });
    ++finished;
    return x();
  };
  CHECK(elements(data::range(200).map(first_is_slow, {.num_parallel_calls = 3})) == elements(data::range(200)));
}

TEST_CASE("leaving a loop stops threads that would search for ever") {
  std::atomic<int> tried = 0;
  const Numbers only_zero = data::range(1'000'000'000'000).filter([&](const Longs& x) { return ++tried, x() == 0; });
  for (const Longs& x : only_zero.ignore_errors().prefetch(1).cache().prefetch(1)) {
    CHECK(x() == 0);
    await([&] { return tried > 10; });
    break;
  }
}

}  // namespace test::pipelines
