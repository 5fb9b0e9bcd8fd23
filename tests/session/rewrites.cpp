#include <array>
#include <sstream>

#include "support/test.hpp"

namespace test {
namespace {

using Real = tf::Tensor<double>;

std::ptrdiff_t kernels_of_type(const tf::Explanation& plan, const std::string& type) {
  return std::count_if(plan.kernels.begin(), plan.kernels.end(), [&](const tf::PlannedKernel& kernel) {
    return std::find(kernel.types.begin(), kernel.types.end(), type) != kernel.types.end();
  });
}

/// Ops on 3 × 3 matrices, among them regions, branches, loops, and reads and writes of `v`.
Real apply_op(std::size_t kind, const Real& a, const Real& b, const tf::Variable<double>& v) {
  switch (kind) {
    case 0: return a + b;
    case 1: return tf::tanh(a * b + 0.5);
    case 2: return a * b;
    case 3: return tf::matmul(a, b) / 3;
    case 4: return tf::matmul(a, b, {.transpose_a = true}) / 3;
    case 5: return tf::transpose(a);
    case 6: return a - tf::reduce_mean(b, 0);
    case 7: return a - tf::reduce_mean(b, 1);
    case 8: return tf::gather(a, {2, 0, 2}) * 0.25;
    case 9: return a * v;
    case 10: return a * v.read_value();
    case 11: return v.assign_add(tf::tanh(a));
    case 12:
      return tf::cond(
          tf::reduce_sum(a) > 0.1, [&] { return Real(tf::matmul(a, b) - tf::sin(tf::matmul(a, b))); },
          [&] { return b; });
    default:
      return tf::scan([&](const Real& h, const Real& row) { return Real(tf::sin(h + row) * tf::cos(h + row)); }, a,
                      Real(tf::reduce_mean(b, 0)));
  }
}

}  // namespace

TEST_CASE_METHOD(Fresh, "equal ops on equal inputs are computed once, and each can be fetched or fed") {
  const auto x = tf::placeholder<double, 2, 2>();
  const Real first = tf::matmul(x * 2, x, {.name = "first"}), second = tf::matmul(x * 2, x, {.name = "second"});
  const Real other = tf::matmul(x * 3, x);
  const Doubles value{{1, 2}, {3, 4}};
  const std::size_t size = graph.get_operations().size();

  const tf::Explanation plan = session.explain(std::tuple{first, second, other}, {{x, value}});
  CHECK(kernels_of_type(plan, "MatMul") == 2);
  std::ostringstream printed;
  printed << plan;
  CHECK_THAT(printed.str(), ContainsSubstring("second is the same as first"));
  const auto [a, b] = session.run(std::tuple{first, second}, {{x, value}});
  CHECK(near(a, {{14, 20}, {30, 44}}));
  CHECK(near(b, a, 0));
  CHECK(near(std::get<1>(session.run(std::tuple{first, second}, {{x, value}, {first, value}})), a, 0));
  CHECK(near(std::get<1>(session.run(std::tuple{first, second}, {{x, value}, {second, value}})), value, 0));
  CHECK(graph.get_operations().size() == size);

  const tf::Explanation plain = tf::Session({.fuse = false}).explain(std::tuple{first, second}, {{x, value}});
  CHECK(kernels_of_type(plain, "MatMul") == 2);
  CHECK(plain.merged.empty());
}

TEST_CASE_METHOD(Fresh, "equal ops are merged in a loop's body and across a branch") {
  const Real x = tf::constant(Doubles{{1, 0}, {0, 1}});
  const auto twice = [](const Real& h, const auto& /*element*/) { return Real(tf::matmul(h, h) + tf::matmul(h, h)); };
  const Real before = tf::matmul(x, x);
  const Real looped = tf::reduce_sum(tf::scan(twice, tf::zeros({3}), before), 0) + tf::matmul(x, x);
  std::size_t products = 0;
  for (const tf::ProfiledKernel& kernel : session.profile(looped).kernels)
    products += kernel.types.back() == "MatMul" ? kernel.calls : 0;
  CHECK(products == 1 + 3);
  CHECK(near(session.run(looped), {{139, 0}, {0, 139}}));
}

TEST_CASE_METHOD(Fresh, "random ops, users' functions and ops with other control inputs are not merged") {
  const tf::Variable count(0);
  const Real x = tf::constant(Doubles{1, 2});
  int calls = 0;
  const auto counted = [&calls](double value) { return ++calls, value; };
  const Real free = tf::sin(x);
  const Real waiting = [&] {
    const tf::ControlDependencies after({count.assign_add(1)});
    return Real(tf::sin(x));
  }();
  const auto noise = [] { return tf::random_uniform<double>({4}); };
  const auto fetches =
      std::tuple{noise(), noise(), tf::map_elements(counted, x), tf::map_elements(counted, x), free, waiting};
  initialize();
  CHECK(session.explain(fetches).merged.empty());
  const auto results = session.run(fetches);
  CHECK(std::get<0>(results) != std::get<1>(results));
  CHECK(calls == 4);
  CHECK(session.run(count)() == 1);
}

TEST_CASE("a rewritten graph gives what the plain one does") {
  std::size_t merged = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    Fresh fresh;
    std::mt19937 random(seed);
    const tf::Variable<double> v(uniform(random, {3, 3}));
    const auto x = tf::placeholder<double, 3, 3>();
    std::vector<Real> values{x, tf::constant(uniform(random, {3, 3}))};
    std::vector<std::array<std::size_t, 3>> recipes;
    for (int i = 0; i < 24; ++i) {
      const bool repeats = !recipes.empty() && random() % 2 == 0;
      const std::array<std::size_t, 3> fresh_recipe{random() % 14, random() % values.size(), random() % values.size()};
      const auto [kind, a, b] =
          recipes.emplace_back(repeats ? std::array(recipes[random() % recipes.size()]) : fresh_recipe);
      values.push_back(apply_op(kind, values[a], values[b], v));
    }
    std::vector<Real> fetches;
    for (int i = 0; i < 6; ++i) fetches.push_back(values[random() % values.size()]);
    fetches.emplace_back(
        std::get<0>(tf::gradients(fetches, x, {.unconnected_gradients = tf::UnconnectedGradients::zero})));
    fetches.push_back(v.read_value());
    tf::Feeds feeds{{x, uniform(random, {3, 3})}};
    if (seed % 2 == 0) feeds.emplace_back(values[1 + random() % (values.size() - 1)], uniform(random, {3, 3}));

    tf::Session plain({.threads = 1, .fuse = false});
    plain.run(v.initializer());
    fresh.initialize();
    merged += fresh.session.explain(fetches, feeds).merged.size();
    const std::vector<Doubles> got = fresh.session.run(fetches, feeds), want = plain.run(fetches, feeds);
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(near(got[i], want[i], cancelling(1e-10)));
  }
  CHECK(merged > 60);
}

}  // namespace test
