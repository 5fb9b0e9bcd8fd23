#include <cstdio>
#include <memory>
#include <string>

#include "support/test.hpp"

namespace test::printing {

struct Printing : Fresh {
  /// What has been printed since the last call.
  std::string printed() {
    std::string text;
    std::fseek(file, seen, SEEK_SET);
    for (int c = std::fgetc(file); c != EOF; c = std::fgetc(file)) text += static_cast<char>(c);
    std::fseek(file, 0, SEEK_END);
    seen = std::ftell(file);
    return text;
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> owner{std::tmpfile(), [](std::FILE* f) { return std::fclose(f); }};
  std::FILE* file = owner.get();
  long seen = 0;
};

TEST_CASE_METHOD(Printing, "print passes a tensor on, and shows the first elements of others") {
  const auto x = tf::constant(Floats{{1, 2.5}, {3, 0.1F}});
  const auto name = tf::constant(std::string("cat"));
  CHECK(session.run(tf::print(name, {x, name, x > 2, tf::zeros<int>({0, 2})},
                              {.message = "at ", .output_stream = file}))() == "cat");
  CHECK(printed() == "at [[1 2.5][3...]][cat][[0 1][1...]][[]]\n");
  CHECK(session.run(tf::print(x, {.summarize = -1, .output_stream = file})) == session.run(x));
  CHECK(printed() == "[[1 2.5][3 0.1]]\n");
  session.run(tf::print(tf::ones<int>({2, 1, 2}), {.summarize = 4, .output_stream = file}));
  session.run(tf::print(x, {.summarize = 0, .output_stream = file}));
  CHECK(printed() == "[[[1 1]][[1 1]]]\n[[...]]\n");
  session.run(tf::print(tf::ones<int>({5000}), {.summarize = -1, .output_stream = file}));
  CHECK(printed().size() == 10002);
  CHECK_FAILS(InvalidArgumentError, "output_stream is null", tf::print(x, {.output_stream = nullptr}));
}

TEST_CASE_METHOD(Printing, "print is never merged, and stops after first_n runs of a session") {
  const auto x = tf::constant(2.0F);
  const tf::PrintOptions twice{.first_n = 2, .output_stream = file};
  const tf::Tensor<float> y = tf::print(x, twice) * tf::print(x, twice);
  for (int run = 0; run < 3; ++run) CHECK(session.run(y)() == 4);
  CHECK(printed() == "[2]\n[2]\n[2]\n[2]\n");
  CHECK(tf::Session().run(std::get<0>(tf::gradients(y, x)))() == 4);
  CHECK(printed() == "[2]\n[2]\n");

  const auto always = tf::print(x, {.output_stream = file});
  session.run(tf::group(always));
  CHECK(printed() == "[2]\n");
  session.run(tf::shape(always));  // which needs no value
  CHECK(printed().empty());
  auto show = session.make_callable(always.op());
  show();
  CHECK(allocations_in([&] { show(); }) == 0);
}

TEST_CASE_METHOD(Printing, "print speaks once for each turn of a loop, also under a gradient") {
  const auto x = tf::constant(2.0F);
  const auto [count, cube] = tf::while_loop(
      [](auto i, auto /*power*/) { return i < 3; },
      [&](auto i, auto power) { return std::tuple{i + 1, tf::print(power, {i, power}, {.output_stream = file}) * x}; },
      std::tuple{0, 1.0F});
  CHECK(session.run(std::get<0>(tf::gradients(cube, x)))() == 12);
  CHECK(printed() == "[0][1]\n[1][2]\n[2][4]\n");
}

}  // namespace test::printing
