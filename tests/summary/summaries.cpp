#include <weft/image/files.hpp>
#include <weft/summary.hpp>

#include <numeric>

#include "support/test.hpp"

namespace test::summaries {

TEST_CASE_METHOD(Fresh, "tags keep their text, and take scopes and suffixes", "[summary]") {
  CHECK(!tf::summary::merge_all());
  const auto loss = tf::constant(0.5, "loss");
  tf::summary::scalar("loss", loss);
  tf::summary::scalar("loss", 2);
  tf::summary::scalar("/Top-5 (%) 张量/", true);
  tf::summary::scalar("aside", 4, {.collections = {"rare"}});
  {
    const tf::NameScope scope("test");
    tf::summary::scalar("\xFF", std::uint8_t{3});
  }
  const auto read = [&](const tf::Scalar<std::string>& summary) {
    std::string text;
    for (const auto& value : tf::summary::parse(session.run(summary)()))
      text += tf::detail::concat(value.tag, "=", value.simple_value.value(), ";");
    return text;
  };
  CHECK(read(tf::summary::merge_all()) == "loss=0.5;loss_1=2;/Top-5 (%) 张量/=1;test/\uFFFD=3;");
  CHECK(read(tf::summary::merge_all("rare")) == "aside=4;");
  CHECK(read(tf::summary::merge_all(tf::GraphKeys::summaries, "test/")) == "test/\uFFFD=3;");
}

TEST_CASE_METHOD(Fresh, "summaries refuse what they cannot show", "[summary]") {
  const auto x = tf::placeholder<float>("x");
  const auto one = tf::summary::scalar("one", x);
  CHECK_FAILS(InvalidArgumentError, "must be a scalar", session.run(one, {{x, {1, 2}}}));
  CHECK_FAILS(InvalidArgumentError, "two summaries have the tag 'one'",
              session.run(tf::summary::merge({one, one}), {{x, 1}}));
  CHECK_FAILS(InvalidArgumentError, "not a summary", session.run(tf::summary::merge({tf::constant("words")})));
  CHECK_FAILS(InvalidArgumentError, "HistogramSummary 'spread': a histogram cannot count nan",
              session.run(tf::summary::histogram("spread", x), {{x, nan}}));
  CHECK_FAILS(InvalidArgumentError, "1, 3 or 4 channels", tf::summary::image("pairs", tf::zeros({1, 2, 2, 2})));
  CHECK_FAILS(InvalidArgumentError, "max_outputs", tf::summary::image("none", x, {.max_outputs = 0}));
  CHECK_FAILS(InvalidArgumentError, "needs a tag", tf::summary::scalar("", x));
  const auto inside = [&] { return tf::summary::scalar("inside", x); };
  CHECK_FAILS(InvalidArgumentError, "inside a branch", tf::cond(tf::constant(true), inside, inside));
}

TEST_CASE_METHOD(Fresh, "a histogram puts each value in the bucket that spans it", "[summary]") {
  const auto x = tf::placeholder<double>("x");
  const auto summary = tf::summary::histogram("x", x);
  std::mt19937 random(1);
  for (const double scale : {0.0, 1e-13, 1.0, 1e19, 1e300}) {
    const Doubles values = uniform(random, {50}) * scale;
    const auto histogram = tf::summary::parse(session.run(summary, {{x, values}})()).at(0).histo.value();
    CHECK(histogram.num == 50);
    CHECK(histogram.max == xt::amax(values)());
    double counted = 0;
    for (std::size_t i = 0; i < histogram.bucket.size(); ++i) {
      counted += histogram.bucket[i];
      CHECK(counted ==
            std::count_if(values.begin(), values.end(), [&](double v) { return v < histogram.bucket_limit[i]; }));
    }
    CHECK(counted == 50);
  }
  const auto bucket_of = [&](const Doubles& values) {
    return tf::summary::parse(session.run(summary, {{x, values}})()).at(0).histo->bucket;
  };
  CHECK(bucket_of(xt::zeros<double>({0})) == std::vector{0.0});
  CHECK(bucket_of({std::numeric_limits<double>::max()}) == std::vector{0.0, 1.0});
}

TEST_CASE_METHOD(Fresh, "images of floats are scaled one by one", "[summary]") {
  Floats images{0, 1, 4, -2, 0, 2, 0, 0, 0, 9, 9, 9};
  images.reshape({4, 1, 3, 1});
  const auto values = tf::summary::parse(session.run(tf::summary::image("in", images))());
  REQUIRE(values.size() == 3);
  CHECK(values[2].tag == "in/image/2");
  const auto pixels = [&](std::size_t i) {
    const auto decoded = tf::image::decode_png(values[i].image->encoded_image_string);
    return std::vector<int>(decoded.begin(), decoded.end());
  };
  CHECK(pixels(0) == std::vector{0, 63, 255});
  CHECK(pixels(1) == std::vector{1, 128, 255});
  CHECK(pixels(2) == std::vector{0, 0, 0});
}

TEST_CASE_METHOD(Fresh, "text is Markdown only if asked", "[summary]") {
  const auto stored = [&](const tf::Scalar<std::string>& summary) {
    const auto value = tf::summary::parse(session.run(summary)()).at(0);
    CHECK(value.plugin_name == "text");
    return value.tensor->as<std::string>()();
  };
  CHECK(stored(tf::summary::text("a", "*x*")) == "```\n*x*\n```");
  CHECK(stored(tf::summary::text("b", "````\xED\xA0")) == "`````\n````\uFFFD\uFFFD\n`````");
  CHECK(stored(tf::summary::text("c", "*x*", {.markdown = true})) == "*x*");
}

}  // namespace test::summaries
