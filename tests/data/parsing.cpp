#include "data/support.hpp"

namespace test::pipelines {

using tf::io::FixedLenFeature;
using tf::io::VarLenFeature;

inline std::vector<std::string> two_examples() {
  return {tf::io::Example().set_bytes("name", {"a"}).set_floats("box", {1, 2, 3, 4}).set_int64s("ids", {7}).serialize(),
          tf::io::Example().set_bytes("name", {"b"}).set_int64s("ids", {8, 9}).serialize()};
}

TEST_CASE_METHOD(Fresh, "Examples are parsed alike on the host and in a graph") {
  const FixedLenFeature<std::string> name{"name"};
  const FixedLenFeature<float> box{.key = "box", .shape = {2, 2}, .default_value = {-1}};
  const VarLenFeature<std::int64_t> ids{.key = "ids", .padding_value = -5};
  const std::vector<std::string> records = two_examples();

  const auto one = tf::io::parse_single_example(records[0], name, box, ids);
  CHECK(one == std::tuple{data::Strings(std::string("a")), Floats{{1, 2}, {3, 4}}, Longs{7}});
  const auto both = tf::io::parse_example(records, name, box, ids);
  CHECK(both == std::tuple{data::Strings{"a", "b"}, Floats{{{1, 2}, {3, 4}}, {{-1, -1}, {-1, -1}}},
                           std::tuple{Longs{{7, -5}, {8, 9}}, Longs{1, 2}}});

  const auto fed = tf::placeholder<std::string>("fed");
  const auto batch = tf::io::parse_example(fed, name, box, ids);
  CHECK(std::get<1>(batch).shape() == Shape{None, 2, 2});
  CHECK(session.run(tf::io::parse_single_example(fed, name, box, ids), {{fed, records[0]}}) == one);
  CHECK(session.run(batch, {{fed, records}}) == both);
  CHECK(Shape(std::get<1>(session.run(batch, {{fed, std::vector<std::string>()}})).shape()) == Shape{0, 2, 2});
  CHECK_FAILS(InvalidArgumentError, "needs a vector of records", session.run(batch, {{fed, records[0]}}));
}

TEST_CASE_METHOD(Fresh, "parsers that differ only in the last bit of a default are not merged") {
  const auto record = tf::constant(two_examples()[1]);
  const auto box = [&](float fill) {
    return std::get<0>(tf::io::parse_single_example(record, FixedLenFeature<float>{"box", {}, {fill}}));
  };
  CHECK(session.run(box(1 + 0x1p-23F) - box(1))() == 0x1p-23F);
}

TEST_CASE("a feature that does not fit its description is named") {
  const auto parse = [](const FixedLenFeature<float>& feature) { tf::io::parse_example(two_examples(), feature); };
  CHECK_FAILS(InvalidArgumentError, "'box' of example 1 is missing", parse({"box", {4}}));
  CHECK_FAILS(InvalidArgumentError, "'box' of example 0 has 4 values, but its shape (3) needs 3", parse({"box", {3}}));
  CHECK_FAILS(InvalidArgumentError, "'ids' holds int64s, not floats", parse({"ids"}));
  CHECK_FAILS(InvalidArgumentError, "but 2 default values", parse({"box", {4}, {1, 2}}));
  CHECK_FAILS(InvalidArgumentError, "fully defined", parse({"box", {None}}));
  CHECK_FAILS(DataLossError, "record 1 of the batch",
              tf::io::parse_example(std::vector<std::string>{"", "\xFF"}, FixedLenFeature<float>{"x"}));
}

TEST_CASE_METHOD(Fresh, "decode_raw reads numbers in either byte order") {
  const std::string bytes("\1\0\0\0\0\0\0\2", 8);
  CHECK(tf::io::decode_raw<int>(bytes) == Ints{1, 2 << 24});
  CHECK(tf::io::decode_raw<int>(std::string()).size() == 0);
  const auto two = tf::constant(std::vector{bytes, bytes});
  CHECK(session.run(tf::io::decode_raw<int>(two, {.little_endian = false})) == Ints{{1 << 24, 2}, {1 << 24, 2}});
  CHECK_FAILS(InvalidArgumentError, "3 bytes are no whole number of int32",
              tf::io::decode_raw<int>(std::string("abc")));
  CHECK_FAILS(InvalidArgumentError, "and another 0", tf::io::decode_raw<int>(std::vector<std::string>{bytes, ""}));
}

}  // namespace test::pipelines
