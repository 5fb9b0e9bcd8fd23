#include <weft/model/value.hpp>
#include <weft/model/value_special.hpp>

#include <array>
#include <cstdint>

#include "support/derivatives.hpp"

namespace test::values {

namespace un = tf::detail::untyped;
using tf::DType;
using un::Value;
using Longs = xt::xarray<std::int64_t>;

TEST_CASE_METHOD(Fresh, "untyped ops refuse what they cannot do") {
  const Value reals = tf::placeholder<float>({2, 3}), whole = tf::placeholder<int>({2, 3});
  const Value unranked = tf::placeholder<float>();
  CHECK_FAILS(UnimplementedError, "no Exp in int32", exp(whole));
  CHECK_FAILS(UnimplementedError, "no BitwiseAnd in float32", bitwise_and(reals, reals));
  CHECK_FAILS(UnimplementedError, "no Cast in string", cast(Value(tf::constant("1")), DType::int32));
  CHECK_FAILS(UnimplementedError, "must be known before a run", move_axis(unranked, 0, 1));
  CHECK_FAILS(InvalidArgumentError, "float32 and int32 differ", reals + whole);
  CHECK_FAILS(InvalidArgumentError, "float32 and int32 differ", un::concat({reals, whole}, 0));
  CHECK_FAILS(InvalidArgumentError, "does not fit int32", whole * 0.5);
  CHECK_FAILS(InvalidArgumentError, "is absent", reals + Value());
  CHECK_FAILS(InvalidArgumentError, "must be bool", where(reals, reals, 0));
  CHECK_FAILS(InvalidArgumentError, "must be int32 or int64", gather(reals, reals));
  CHECK_FAILS(InvalidArgumentError, "axis 2 is out of range", size_along(reals, 2));
  CHECK_FAILS(InvalidArgumentError, "axis -9 is out of range", slice_along(unranked, -9, 0, 1));
  CHECK_FAILS(InvalidArgumentError, "come in pairs", pad(reals, {1, 1, 1}));
}

TEST_CASE_METHOD(Fresh, "untyped integers divide toward zero, whether the graph or a run works them out") {
  const Value a = un::integers({7, -7, 7, -7}), b = un::integers({2, 2, -2, -2});
  const auto check = [&](const Value& result, const std::vector<std::int64_t>& expected) {
    CHECK(std::ranges::equal(known_integers(result).value_or(tf::detail::IntegerList{}), expected));
    CHECK(std::ranges::equal(session.run(result.as<std::int64_t>()), expected));
  };
  check(a / b, {3, -3, -3, 3});
  check(truncatemod(a, b), {1, -1, 1, -1});
  check(floordiv(a, b), {3, -4, -4, 3});
  check(floormod(a, b), {1, 1, -1, -1});
  check(where((a > 0 && !(b >= 0)) || a <= b * 4, -a, abs(b)), {-7, 7, -7, 2});
  check(cast(cast(a - 7, DType::boolean), DType::int64), {0, 1, 0, 1});
  check(flatten(transpose(reshape(a, {2, 2}) + un::integers({0, 10}))), {7, 7, 3, 3});
  CHECK_FALSE(known_integers(a / 0));
  CHECK_FAILS(InvalidArgumentError, "division by zero", session.run((a / 0).as<std::int64_t>()));
}

TEST_CASE_METHOD(Fresh, "comparisons of sizes give static shapes") {
  const Value x = tf::placeholder<float>({None, 5});
  // This is how PyTorch writes `expand(batch, -1, 5)`.
  const Value asked = un::stack({size_along(x, 0), un::scalar(DType::int64, -1), size_along(x, 1)});
  const Value ones = un::ones({3}, DType::int64);
  CHECK(un::zeros(where(asked == ones * -1, ones, asked), DType::float32).shape() == Shape{None, 1, 5});
  CHECK(tf::detail::KnownIntegers().truth_of((size_along(x, 1) == 5).edge()) == true);
  CHECK_FALSE(tf::detail::KnownIntegers().truth_of((size_along(x, 0) == 5).edge()).has_value());
}

TEST_CASE_METHOD(Fresh, "a layer norm that a file spells out is one kernel") {
  const auto fed = tf::placeholder<float>({None, 5});
  const Value x = fed, row = tf::constant({1.F, 2.F, 3.F, 4.F, 5.F}), centered = x - reduce_mean(x, -1, true);
  const Value y = centered / sqrt(reduce_mean(square(centered), -1, true) + 1e-5) * row + row;
  CHECK(session.explain(y.as<float>(), {{fed, xt::ones<float>({2, 5})}}).kernels.size() == 1);
}

TEST_CASE_METHOD(Fresh, "arithmetic on sizes starts no stage") {
  const auto fed = tf::placeholder<std::int64_t>({None, None});
  const Value x = fed, rows = size_along(x, 0), columns = size_along(x, 1);
  const Value line = reshape(x, {rows * columns}) + range(rows * columns);
  const auto result = tile(slice_along(line, 0, columns - 1, -rows), {columns / 2 + 1}).as<std::int64_t>();
  const Longs given{{0, 10, 20}, {30, 40, 50}};
  CHECK(session.run(result, {{fed, given}}) == Longs{22, 33, 22, 33});
  CHECK(session.run(result, {{fed, Longs{{5, 6}}}}).size() == 0);
  CHECK(session.explain(result, {{fed, given}}).planned_later.empty());

  const auto run = [&](const Value& value) { return session.run(value.as<std::int64_t>(), {{fed, given}}); };
  CHECK(run(reshape(x, {rows - 3, columns - 1})) == Longs{{0, 10}, {20, 30}, {40, 50}});
  CHECK_FAILS(InvalidArgumentError, "cannot reshape", run(reshape(x, {rows * 2, -1})));
  CHECK_FAILS(InvalidArgumentError, "cannot be negative", run(range(rows - columns)));
  CHECK_FAILS(InvalidArgumentError, "divides by zero", run(range(columns / (rows - 2))));
  CHECK_FAILS(InvalidArgumentError, "overflows", run(range(rows * un::past_last)));
}

TEST_CASE_METHOD(Fresh, "a slice by tensors takes what a slice by numbers takes") {
  const Value x = un::range(4);
  const auto start = tf::placeholder<std::int64_t>(Shape{}), stop = tf::placeholder<std::int64_t>(Shape{});
  const auto step = tf::placeholder<std::int64_t>(Shape{});
  const auto stepped = slice_along(x, 0, start, stop, step).as<std::int64_t>();
  const auto block = slice_along(x, 0, start, stop).as<std::int64_t>();
  const std::vector<std::int64_t> numbers{un::before_first, -5, -2, 1, 3, un::past_last};
  std::vector<std::array<std::int64_t, 3>> bounds;
  std::vector<tf::Tensor<std::int64_t>> slices;
  for (const std::int64_t first : numbers) {
    for (const std::int64_t last : numbers) {
      for (const std::int64_t by : numbers) {
        bounds.push_back({first, last, by});
        slices.push_back(slice_along(x, 0, first, last, by).as<std::int64_t>());
      }
    }
  }
  const std::vector<Longs> expected = session.run(slices);
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    CAPTURE(bounds[i]);
    const tf::Feeds feeds{{start, bounds[i][0]}, {stop, bounds[i][1]}, {step, bounds[i][2]}};
    CHECK(session.run(stepped, feeds) == expected[i]);
    if (bounds[i][2] == 1) CHECK(session.run(block, feeds) == expected[i]);
  }
}

TEST_CASE("untyped indexing, padding and remainders have gradients") {
  check_derivatives(
      [](const Inputs& in) {
        const Value x = in[0], rows = expand_dims(un::integers({1, 1}), 1);
        const Value scaled = scatter_nd(x, rows, in[1], tf::detail::Combine::mul);
        const Value picked = gather_elements(scaled, reshape(un::integers({2, 0, 1, 1}), {2, 2}), 1);
        return slice_along(picked, 1, size_along(x, 1) - 3, un::past_last).as<double>();
      },
      {{{2, 3}, {2, 3}}});
  check_derivatives(
      [](const Inputs& in) {
        return pad(one_hot(un::integers({2, 0}), 3, in[0], in[1]), {1, 0, 0, 2}, tf::PadMode::constant, in[2])
            .as<double>();
      },
      {{{}, {}, {}}});
  check_derivatives([](const Inputs& in) { return truncatemod(Value(in[0]) - 6, Value(in[1]) + 4).as<double>(); },
                    {{{3}, {3}}, -0.5, 0.5});
}

}  // namespace test::values
