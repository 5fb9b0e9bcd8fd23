#include <functional>
#include <unordered_map>

#include "weft/graph/walk.hpp"

#include "support/derivatives.hpp"

namespace test {

using Wide = tf::Tensor<double>;
using Ternary = std::function<Wide(const Wide&, const Wide&, const Wide&)>;

/// The same ops on the same inputs, as nodes that no region covers.
inline Wide without_regions(const Wide& result) {
  using namespace tf::detail;
  std::unordered_map<Edge, Edge> copies;
  const Nodes nodes = ancestors({edge_of(result)->node}, [](const Node& node, Nodes& next) {
    for (const Edge input : node.inputs) next.push_back(input->node);
  });
  for (const Node* node : nodes) {
    Edges inputs;
    for (const Edge input : node->inputs) inputs.push_back(copies.at(input));
    copies[node->output()] =
        inputs.empty() ? node->output() : add_node(node->op, inputs, node->name + "_plain/").output();
  }
  return Handles::wrap<Wide>(copies.at(edge_of(result)));
}

inline std::vector<Ternary> fusable_formulas() {
  return {
      [](auto a, auto b, auto c) -> Wide { return a * b + c; },
      [](auto a, auto b, auto c) -> Wide { return tf::softplus(-c * tf::tanh(a * b + c)) + 0.01 * a * a; },
      [](auto a, auto b, auto c) -> Wide { return tf::where(a > b, tf::sqrt(a - b) * c, tf::exp(c) / (2 + b * b)); },
      [](auto a, auto b, auto c) -> Wide { return tf::maximum(tf::abs(a), b) - tf::nn::relu(tf::sigmoid(c) - a); },
      [](auto a, auto b, auto c) -> Wide { return tf::floor(a * 3) * b + tf::sign(c); },
      [](auto a, auto b, auto c) -> Wide {
        return tf::fuse(
            [](auto p, auto q, auto r) { return where(p * q > r && q < 0.5_k, p * q * sigmoid(p * q), 2_k * r); }, a, b,
            c);
      },
      [](auto a, auto b, auto c) -> Wide {
        auto [sum, product, small] =
            tf::fuse([](auto p, auto q, auto r) { return std::tuple{p + q + r, (p + q) * r, -q}; }, a, b, c);
        return sum * product + small;
      },
  };
}

/// A shape that broadcasts to `full`.
inline Shape part_of(const Shape& full, std::mt19937& random) {
  if (random() % 2 == 0) return full;
  Shape part;
  for (int axis = static_cast<int>(random() % 3); axis < full.rank(); ++axis)
    part.push_back(random() % 3 == 0 ? 1 : full[axis]);
  return part;
}

TEST_CASE("fused equals unfused over formulas, broadcasts, lengths and cuts") {
  std::mt19937 random(11);
  const std::vector<Ternary> formulas = fusable_formulas();
  const std::vector<tf::Dim> lengths{0, 1, 2, 3, 7, 8, 9, 31, 33, 100, 1025, 5000};
  for (std::size_t trial = 0; trial < 420; ++trial) {
    Fresh fresh;
    const Shape full{1 + random() % 3, 1 + random() % 5, lengths[random() % lengths.size()]};
    const std::vector<Wide> inputs{tf::placeholder<double>(), tf::placeholder<double>(), tf::placeholder<double>()};
    tf::Feeds feeds;
    for (const Wide& input : inputs) feeds.emplace_back(input, uniform(random, part_of(full, random)));
    const Wide fused = formulas[trial % formulas.size()](inputs[0], inputs[1], inputs[2]);

    std::vector<Wide> interior;
    for (const tf::Operation& op : fresh.graph.get_operations()) {
      const tf::AnyTensor output = op.outputs()[0];
      if (!op.inputs().empty() && output.dtype() == tf::DType::float64) interior.push_back(output.as<double>());
    }
    const Wide plain = without_regions(fused);
    const Wide cut = interior[random() % interior.size()];
    const Wide plain_cut =
        tf::detail::Handles::wrap<Wide>(store_of(fresh.graph).find(cut.op().name() + "_plain")->output());

    enum Cut : std::uint8_t { none, fed, fetched, differentiated };
    const auto kind = static_cast<Cut>(random() % 4);
    const Doubles fed_value = uniform(random, Shape(fresh.session.run(plain_cut, feeds).shape()), 0.1, 1);
    const auto evaluate = [&](const Wide& result, const Wide& inner, int threads) {
      std::vector<Wide> sources = inputs;
      if (kind == differentiated) sources.push_back(inner);
      const Wide loss = tf::reduce_sum(tf::sin(result));
      std::vector<Wide> fetches =
          tf::gradients(loss, sources, {.unconnected_gradients = tf::UnconnectedGradients::zero});
      fetches.insert(fetches.end(), {result, loss});
      if (kind == fetched) fetches.push_back(inner);
      tf::Feeds all = feeds;
      if (kind == fed) all.emplace_back(inner, fed_value);
      return tf::Session({.threads = threads}).run(fetches, all);
    };
    CAPTURE(trial, full, kind, cut.name());
    const auto got = evaluate(fused, cut, 1 + static_cast<int>(random() % 3));
    const auto want = evaluate(plain, plain_cut, 1);
    for (std::size_t i = 0; i < got.size(); ++i) REQUIRE(near(got[i], want[i], cancelling(1e-9)));
  }
}

TEST_CASE_METHOD(Fresh, "broadcasting, and summing back, agree with xtensor") {
  std::mt19937 random(5);
  auto a = tf::placeholder<double>();
  auto b = tf::placeholder<double>();
  const Wide y = a * b;
  auto [da] = tf::gradients(y, a);
  for (int trial = 0; trial < 200; ++trial) {
    const Shape full{1 + random() % 4, 1 + random() % 40, 1 + random() % 70};
    const Doubles left = uniform(random, part_of(full, random)), right = uniform(random, part_of(full, random));
    const auto [product, slope] = session.run(std::tuple{y, da}, {{a, left}, {b, right}});
    REQUIRE(near(product, left * right, 1e-15));
    // The gradient of a sum of products, times its own argument, gives that sum back.
    const Doubles direction = uniform(random, Shape(left.shape()));
    REQUIRE(near<double>(xt::sum(slope * direction), xt::sum(direction * right), 1e-10));
  }
}

TEST_CASE_METHOD(Fresh, "a fused run keeps its intermediate values out of memory") {
  auto x = tf::placeholder<double, None>("x");
  const auto loss = tf::reduce_mean(tf::tanh(x * x + 1) * x);
  auto [dx] = tf::gradients(loss, x);
  const Doubles values = xt::ones<double>({100'000});
  const tf::Explanation plan = session.explain(std::tuple{loss, dx}, {{x, values}});
  CHECK(std::ranges::count_if(plan.kernels, [](const auto& kernel) { return kernel.types.size() > 2; }) == 1);
  CHECK(plan.arena_bytes < values.size());
}

TEST_CASE_METHOD(Fresh, "a loop's output takes the memory of an input that ends there, and of no other") {
  std::mt19937 random(4);
  const Wide x = tf::constant(uniform(random, {1003, 2})), w = tf::constant(uniform(random, {2, 50}));
  const Wide product = tf::matmul(x, w), squashed = tf::tanh(product);
  const auto narrowed = [&](const Wide& wide) { return tf::matmul(wide, w, {.transpose_b = true}); };
  const std::size_t one_tensor = std::size_t{1003} * 50 * sizeof(double);
  CHECK(session.explain(narrowed(squashed)).arena_bytes < 3 * one_tensor / 2);

  // The product is read again in the same pass, by a reduction, and by a later kernel.
  const Wide mixed = squashed * product;
  for (const Wide& other :
       {narrowed(mixed), Wide(tf::reduce_sum(mixed, 0)), Wide(tf::matmul(squashed, product, {.transpose_a = true}))}) {
    const std::vector<Wide> fetches{narrowed(squashed), other};
    const auto got = session.run(fetches), want = tf::Session(graph, {.fuse = false}).run(fetches);
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(near(got[i], want[i], cancelling(1e-11)));
  }
}

struct Cube {
  static constexpr auto name = "Cube";
  static constexpr auto value(auto x) { return x * x * x; }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{3_k * g * x * x}; }
};

struct Lerp {
  static constexpr auto name = "Lerp";
  static constexpr auto value(auto a, auto b, auto t) { return a + t * (b - a); }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b, auto t) {
    return std::tuple{g * (1_k - t), g * t, g * (b - a)};
  }
};

struct Opaque {
  static constexpr auto name = "Opaque";
  static constexpr auto value(auto x) { return x + x; }
};

TEST_CASE_METHOD(Fresh, "a user's op fuses and differentiates like any other") {
  STATIC_CHECK(tf::derivative(tf::apply<Cube>(tf::arg<0>), tf::arg<0>)(2.0) == 12);
  auto x = tf::constant(Doubles{1, 2});
  auto y = tf::apply<Cube>(x) + x;
  CHECK(near(session.run(y), {2, 10}));
  CHECK(session.explain(y).kernels.size() == 1);
  check_derivatives([](const Inputs& v) -> Wide { return tf::apply<Lerp>(tf::apply<Cube>(v[0]), v[1], v[2]); },
                    {{{2, 3}, {3}, {}}});
  CHECK_FAILS(UnimplementedError, "Opaque", tf::gradients(tf::apply<Opaque>(x) + x, x));
}

TEST_CASE_METHOD(Fresh, "a formula and its adjoint in one pass equal the two passes") {
  std::mt19937 random(11);
  const tf::Tensor<double> w = tf::constant(uniform(random, {3, 701})), x = tf::constant(uniform(random, {701}));
  const tf::Tensor<double> y = tf::fuse([](auto a, auto b) { return tf::exp(tf::tanh(a * b) * a); }, w, x);
  tf::Session unfused(graph, {.fuse = false});
  // In the last loss the upstream gradient depends on the result, so the passes must stay apart.
  for (const auto& loss : Inputs{tf::reduce_mean(y), tf::reduce_sum(y * x + y), tf::reduce_sum(tf::square(y))}) {
    Inputs fetches = tf::gradients(loss, Inputs{w, x});
    fetches.push_back(loss);
    const std::vector<Doubles> got = session.run(fetches), want = unfused.run(fetches);
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(near(got[i], want[i], cancelling(1e-13)));
  }
}

}  // namespace test
