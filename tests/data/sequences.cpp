#include "data/support.hpp"

namespace test::pipelines {

using tf::io::FixedLenSequenceFeature;
using tf::io::SequenceExample;
using tf::io::VarLenSequenceFeature;

inline SequenceExample three_steps() {
  SequenceExample sequence;
  sequence.context().set_int64s("label", {7});
  return sequence.set_floats("frames", {{1, 2}, {3, 4}, {5, 6}}).set_bytes("words", {{"a"}, {}, {"b", "c"}});
}

TEST_CASE("a SequenceExample is read as it was written") {
  const std::string record = three_steps().serialize();
  const SequenceExample read = SequenceExample::parse(record);
  CHECK(read == three_steps());
  CHECK(read.context().int64s("label") == std::vector<std::int64_t>{7});
  CHECK(read.size("words") == 3);
  CHECK(read.floats("frames", 2) == std::vector<float>{5, 6});
  CHECK(read.bytes("words", 1).empty());
  CHECK(SequenceExample::parse(SequenceExample().set_int64s("none", {}).serialize()).size("none") == 0);
  CHECK(SequenceExample::parse("") == SequenceExample());
  CHECK_FAILS(NotFoundError, "no feature list 'label', only [frames, words]", read.size("label"));
  CHECK_FAILS(InvalidArgumentError, "has 3 steps, so no step 3", read.floats("frames", 3));
  CHECK_FAILS(InvalidArgumentError, "'frames' holds floats, not int64s", read.int64s("frames", 0));
  CHECK_FAILS(DataLossError, "cannot parse a SequenceExample",
              SequenceExample::parse(record.substr(0, record.size() - 1)));
}

TEST_CASE_METHOD(Fresh, "SequenceExamples are parsed alike on the host and in a graph") {
  const tf::io::FixedLenFeature<std::int64_t> label{.key = "label", .default_value = {-1}};
  const FixedLenSequenceFeature<float> frames{.key = "frames", .shape = {2}, .padding_value = 9};
  const VarLenSequenceFeature<std::string> words{.key = "words", .padding_value = "_"};
  const std::vector<std::string> records{SequenceExample().set_floats("frames", {{0, 1}}).serialize(),
                                         three_steps().serialize()};

  data::Strings padded_words{"a", "_", "_", "_", "b", "c"};
  padded_words.reshape({3, 2});
  const auto one = tf::io::parse_single_sequence_example(records[1], label, frames, words);
  CHECK(one == std::tuple{Longs(7), Floats{{1, 2}, {3, 4}, {5, 6}}, std::tuple{padded_words, Longs{1, 0, 2}}});
  const auto both = tf::io::parse_sequence_example(records, words, label, frames);
  const auto& [all_words, widths, steps] = std::get<0>(both);
  CHECK(Shape(all_words.shape()) == Shape{2, 3, 2});
  CHECK(widths == Longs{{0, 0, 0}, {1, 0, 2}});
  CHECK(steps == Longs{0, 3});
  CHECK(std::get<1>(both) == Longs{-1, 7});
  CHECK(std::get<2>(both) == std::tuple{Floats{{{0, 1}, {9, 9}, {9, 9}}, {{1, 2}, {3, 4}, {5, 6}}}, Longs{1, 3}});

  const auto fed = tf::placeholder<std::string>("fed");
  const auto single = tf::io::parse_single_sequence_example(fed, label, frames, words);
  const auto batch = tf::io::parse_sequence_example(fed, words, label, frames);
  CHECK(std::get<1>(single).shape() == Shape{None, 2});
  CHECK(std::get<1>(std::get<0>(batch)).shape() == Shape{None, None});
  CHECK(session.run(single, {{fed, records[1]}}) == one);
  CHECK(session.run(batch, {{fed, records}}) == both);
  const auto nothing = session.run(std::get<0>(std::get<2>(batch)), {{fed, std::vector<std::string>()}});
  CHECK(Shape(nothing.shape()) == Shape{0, 0, 2});
  CHECK_FAILS(InvalidArgumentError, "parse_single_sequence_example needs one record",
              session.run(single, {{fed, records}}));
}

TEST_CASE("a feature list that does not fit its description is named") {
  const std::vector<std::string> records{SequenceExample().set_floats("x", {{1}}).serialize(),
                                         three_steps().set_floats("x", {{1}, {}}).serialize()};
  const auto parse = [&](const FixedLenSequenceFeature<float>& list) {
    return std::get<1>(std::get<0>(tf::io::parse_sequence_example(records, list)));
  };
  CHECK_FAILS(InvalidArgumentError, "list 'frames' of example 0 is missing", parse({"frames", {2}}));
  CHECK(parse({.key = "frames", .shape = {2}, .allow_missing = true}) == Longs{0, 3});
  CHECK_FAILS(InvalidArgumentError, "'x' of example 1 has 0 values at step 1, but its shape () needs 1", parse({"x"}));
  CHECK_FAILS(InvalidArgumentError, "'words' holds bytes, not floats", parse({"words", {}, true}));
  CHECK_FAILS(InvalidArgumentError, "fully defined", parse({"x", {None}}));
}

}  // namespace test::pipelines
