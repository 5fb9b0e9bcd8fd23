#include <weft/checkpoint.hpp>

#include <atomic>
#include <sstream>
#include <thread>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test {
namespace {

using Narrow = tf::Tensor<float>;

/// Each element of `y` is 2 * 20 times the value that fills `w`, by way of a scaled, transposed and packed copy.
struct ScaledProduct : Fresh {
  ScaledProduct() { initialize(); }

  Floats fill(float value) const { return value * xt::ones<float>({72, 20}); }
  float result() { return session.run(y, feeds)(0, 71); }
  std::size_t derivations() {
    const tf::Profile profile = session.profile(y, feeds);
    return profile.kernels.size() - 1;
  }

  tf::Variable<float> w{fill(1)};
  Narrow x = tf::placeholder<float>({None, 20}), next = tf::placeholder<float>({72, 20});
  Narrow y = tf::matmul(x, tf::transpose(w * 2));
  Narrow assign = w.assign(next);
  Floats ones = xt::ones<float>({13, 20});
  tf::Feeds feeds{{x, ones}};
};

}  // namespace

TEST_CASE_METHOD(ScaledProduct, "derived values are computed once, and shared between plans and shapes", "[cpu]") {
  const tf::Explanation plan = session.explain(y, feeds);
  CHECK(plan.kernels.size() == 1);
  REQUIRE(plan.derived.size() == 2);
  CHECK(plan.derived[1].types == std::vector<std::string>{"MatMulWeights"});
  CHECK(plan.derived_bytes == sizeof(float) * static_cast<std::size_t>(plan.derived[1].outputs[0][0]));
  CHECK(derivations() == 2);
  CHECK(derivations() == 0);
  CHECK(result() == 40);
  CHECK(session.profile(y, {{x, xt::ones<float>({30, 20})}}).kernels.size() == 1);
  CHECK(session.profile(tf::reduce_sum(y), feeds).kernels.size() == 2);

  const tf::Variable other(0);
  session.run(other.initializer());
  CHECK(derivations() == 0);
  CHECK(tf::Session({.fuse = false}).explain(y, feeds).derived.empty());
  CHECK(session.explain(tf::train::AdamOptimizer().minimize(tf::reduce_sum(y)), feeds).derived_bytes < 100);
}

TEST_CASE_METHOD(ScaledProduct, "no derived value survives a write, a restore or a failed run") {
  const TemporaryFolder folder;
  tf::train::Saver saver;
  const auto saved = saver.save(session, folder / "model");
  CHECK(result() == 40);
  session.run(assign, {{next, fill(2)}});
  CHECK(result() == 80);
  session.run(tf::scatter_add(w, tf::constant(Ints{71}), tf::ones({1, 20})));
  CHECK(result() == 120);
  const auto add_one = [&](auto i) {
    return tf::cast<int>(tf::reduce_max(w.assign_add(tf::ones({72, 20})) * 0)) + i + 1;
  };
  session.run(tf::while_loop([](auto i) { return i < 2; }, add_one, tf::constant(0)));
  CHECK(result() == 200);
  saver.restore(session, saved);
  CHECK(result() == 40);

  const Narrow failing = tf::gather(assign, 99) + tf::reduce_sum(y);
  CHECK_FAILS(InvalidArgumentError, "99", session.run(failing, {{next, fill(7)}, {x, ones}}));
  CHECK(result() == 40);
  CHECK(session.run(y, {{x, ones}, {w, fill(3)}})(0, 0) == 120);
}

TEST_CASE_METHOD(ScaledProduct, "threads see the derived values of one state of the variables") {
  std::atomic<int> written = 1, wrong = 0;
  const auto read = [&](std::size_t rows) {
    const Floats input = xt::ones<float>({rows, std::size_t{20}});
    for (int before = 1; before < 40;) {
      before = written;
      const auto [product, now] = session.run(std::tuple{y, Narrow(w)}, {{x, input}});
      wrong += now(0, 0) < static_cast<float>(before) || product != 40 * now(0, 0) * xt::ones_like(product) ? 1 : 0;
    }
  };
  std::thread first(read, 13), second(read, 14);
  for (int value = 2; value <= 40; ++value) {
    session.run(assign, {{next, fill(static_cast<float>(value))}});
    written = value;
    wrong += result() != 40 * static_cast<float>(value) ? 1 : 0;
  }
  first.join();
  second.join();
  CHECK(wrong == 0);
}

TEST_CASE_METHOD(ScaledProduct, "deriving a value again allocates nothing, at any reserved size") {
  const auto infer = session.make_callable(tf::reduce_max(y), x);
  const auto train = session.make_callable(tf::reduce_max(w.assign_add(tf::ones({72, 20}))));
  float weight = 0, largest = 0;
  train.run_into(weight);
  infer.reserve(Shape{13, 20});
  const auto train_and_infer = [&] {
    for (std::size_t rows = 13; rows > 0; --rows) {
      train.run_into(weight);
      infer.run_into(largest, std::span(ones.data(), rows * 20));
    }
  };
  CHECK(allocations_in(train_and_infer) == 0);
  CHECK(largest == 40 * 15);
}

TEST_CASE_METHOD(Fresh, "a session keeps no broadcast, no initial value, and no more than a few times its weights") {
  const Narrow x = tf::placeholder<float>({1, 256}), row = tf::constant(xt::ones<float>({1, 256}));
  const Narrow matrix = tf::constant(xt::ones<float>({256, 256}));
  const tf::Feeds feeds{{x, xt::ones<float>({1, 256})}};
  const auto kept = [&](const auto& fetch) { return session.explain(fetch, feeds).derived_bytes; };
  CHECK(kept(tf::matmul(x, tf::transpose(row) * row)) == 0);
  CHECK(kept(tf::Variable<float>(tf::reverse(matrix, 0)).initializer()) == 0);
  Narrow h = x;
  for (int i = 0; i < 20; ++i) h = tf::matmul(h, matrix * (i + 1) / 256);
  CHECK(kept(h) > 0);
  CHECK(kept(h) < sizeof(float) * 5 * 256 * 256);
}

TEST_CASE_METHOD(Fresh, "weights are packed also after an op whose shape depends on data", "[cpu]") {
  const Narrow weights = tf::constant(xt::ones<float>({20, 72})), x = tf::placeholder<float>({None, 20});
  const Narrow y = tf::matmul(tf::boolean_mask(x, tf::reduce_sum(x, 1) > 0), weights);
  const tf::Feeds feeds{{x, xt::ones<float>({13, 20})}};
  const std::size_t at_first = session.profile(y, feeds).kernels.size();
  CHECK(session.profile(y, feeds).kernels.size() == at_first - 1);
  CHECK(session.run(y, feeds)(12, 71) == 20);
}

TEST_CASE("packed products with epilogues equal plain ones, at any size and on any number of threads", "[cpu]") {
  std::mt19937 random(5);
  const auto one_of = [&](std::initializer_list<tf::Dim> sizes) { return sizes.begin()[random() % sizes.size()]; };
  for (int trial = 0; trial < 48; ++trial) {
    Fresh fresh;
    const bool convolves = trial % 2 == 0, transposes = random() % 2 == 0;
    const tf::Dim depth = convolves ? one_of({3, 16, 19}) : one_of({1, 19, 64, 330});
    const tf::Dim width = convolves ? one_of({16, 21, 70}) : one_of({16, 21, 70, 270});
    const Shape shape = convolves ? Shape{one_of({1, 2}), one_of({5, 11}), one_of({10, 11}), depth}
                                  : Shape{one_of({1, 1, 3}), one_of({1, 2, 13, 25}), depth};
    const Narrow x = tf::placeholder<float>(shape);
    const auto weights = [&](const Shape& of) { return Narrow(tf::constant(uniform<float>(random, of))); };
    const Narrow product = convolves ? tf::nn::conv2d(x, weights({3, 3, depth, width}),
                                                      {.strides = one_of({1, 1, 2}), .padding = tf::Padding::same})
                                     : tf::matmul(x, weights(transposes ? Shape{width, depth} : Shape{depth, width}),
                                                  {.transpose_b = transposes});
    const Narrow residual = weights(product.shape()), bias = weights({width}), scale = weights({width});
    const Narrow y = tf::nn::relu6(residual + ((tf::nn::bias_add(product, bias) - weights({width})) * scale + bias));
    Floats input = uniform<float>(random, shape);
    if (trial % 3 == 0) input.flat(random() % input.size()) = static_cast<float>(trial % 4 < 2 ? inf : nan);

    CAPTURE(trial, shape, width);
    const Doubles want = tf::Session({.threads = 1, .fuse = false}).run(y, {{x, input}});
    CHECK(fresh.session.explain(y, {{x, input}}).kernels.size() == 1);
    CHECK(near(tf::Session({.threads = trial % 8 < 4 ? 1 : 3}).run(y, {{x, input}}), want, cancelling(1e-4)));
  }
}

TEST_CASE("threads that share out a convolution's channels give the bits of one thread", "[cpu]") {
  std::mt19937 random(7);
  for (const tf::Dim window : {1, 2}) {
    const Fresh fresh;
    const auto weights = [&](const Shape& of) { return Narrow(tf::constant(uniform<float>(random, of))); };
    const Narrow x = tf::placeholder<float>({1, 5, 4, 400}), filter = weights({window, window, 400, 401});
    const Narrow y = tf::nn::relu(tf::nn::conv2d(x, filter, {.padding = tf::Padding::same}) + weights({401}));
    const Narrow wider =
        tf::nn::conv2d_transpose(x, weights({window, window, 401, 400}), {1, 10, 8, 401}, {.strides = 2});
    const tf::Feeds feeds{{x, uniform<float>(random, x.shape())}};
    const auto on = [&](int threads) { return tf::Session({.threads = threads}).run(std::tuple{y, wider}, feeds); };
    CHECK((on(3) == on(1)));
  }
}

TEST_CASE("a large filter in PyTorch's layout meets few pixels without a copy", "[cpu]") {
  std::mt19937 random(6);
  for (const auto& [window, stride, dilation] : {std::array<tf::Dim, 3>{3, 1, 1}, {3, 2, 2}, {2, 1, 1}}) {
    Fresh fresh;
    const tf::Dim depth = 1'060'000 / (window * window * 301);
    const tf::Variable<float> stored(
        tf::random_uniform<float>({301, depth, window, window}, {.minval = -1, .seed = 1}));
    const Narrow x = tf::placeholder<float>({None, 5, 3, depth}), filter = tf::transpose(stored, {2, 3, 1, 0});
    const Narrow product =
        tf::nn::conv2d(x, filter, {.strides = stride, .padding = tf::Padding::same, .dilations = dilation});
    const Narrow y = tf::nn::relu(product + tf::constant(uniform<float>(random, {301})));
    tf::Session plain({.threads = 1, .fuse = false}), fast({.threads = static_cast<int>(stride + window - 2)});
    for (tf::Session* session : {&plain, &fast}) session->run(stored.initializer());

    CAPTURE(window, stride);
    const tf::Feeds few{{x, uniform<float>(random, {2, 5, 3, depth})}};
    CHECK(fast.explain(y, few).derived_bytes == 0);
    CHECK(fast.explain(y, few).kernels.size() == 1);
    CHECK(near(fast.run(y, few), Doubles(plain.run(y, few)), cancelling(1e-3)));
    CHECK(fast.explain(y, {{x, uniform<float>(random, {30, 5, 3, depth})}}).derived_bytes > 0);
    // A fetch still gets the transpose, and a write to the variable shows at once.
    for (tf::Session* session : {&plain, &fast}) session->run(stored.assign(-stored).op());
    const auto [got, its_filter] = fast.run(std::tuple{y, filter}, few);
    CHECK(near(got, Doubles(plain.run(y, few)), cancelling(1e-3)));
    CHECK(its_filter.flat(301) == plain.run(stored)(0, 1, 0, 0));
  }
}

TEST_CASE_METHOD(Fresh, "an epilogue does not overwrite the sum that a loop adds a product to") {
  std::mt19937 random(6);
  for (const tf::Dim depth : {1, 16}) {
    const Narrow w = tf::Variable<float>(uniform<float>(random, {depth, 16}));
    const Narrow rows = tf::constant(uniform<float>(random, {3, 2, depth}));
    const auto step = [&](const Narrow& h, const Narrow& row) { return Narrow(tf::tanh(tf::matmul(row, w) + h)); };
    const auto [slope] = tf::gradients(tf::scan(step, rows, Narrow(tf::zeros({2, 16}))), w);
    tf::Session plain({.threads = 1, .fuse = false});
    plain.run(tf::global_variables_initializer());
    initialize();
    CHECK(near(session.run(slope), plain.run(slope), cancelling()));
  }
}

TEST_CASE_METHOD(ScaledProduct, "a profile has each kernel's speed and line, as a table and as a trace", "[cpu]") {
  const Narrow sum = tf::reduce_sum(y, {.name = "total"});
  const std::string line = "derived_values.cpp:" + std::to_string(__LINE__ - 1);
  result();
  const tf::Profile profile = session.profile(sum, feeds);
  REQUIRE(profile.timeline.size() == 2);
  const tf::ProfiledKernel& product = profile.kernels[profile.timeline[0].kernel];
  CHECK(product.flops == 2 * 13 * 20 * 72);
  CHECK(product.gflops() > 0);
  CHECK(profile.timeline[1].start >= profile.timeline[0].seconds);
  std::ostringstream table;
  table << profile;
  CHECK_THAT(table.str(), ContainsSubstring("GFLOP/s") && ContainsSubstring(line));
  CHECK_THAT(profile.chrome_trace(), ContainsSubstring(R"({"traceEvents":[)") && ContainsSubstring(R"("ts":0.000,)") &&
                                         ContainsSubstring(R"("name":"total")") && ContainsSubstring(line));
}

TEST_CASE_METHOD(Fresh, "products with the same weights share one packed copy", "[cpu]") {
  const tf::Tensor<float> x = tf::placeholder<float>({None, 200}),
                          w = tf::Variable<float>(Floats(xt::ones<float>({200, 200})));
  tf::Tensor<float> y = x;
  for (int step = 0; step < 12; ++step) y = tf::matmul(y, w);
  const tf::Explanation plan = session.explain(y, {{x, xt::ones<float>({10, 200})}});
  CHECK(plan.derived.size() == 1);
  CHECK(plan.kernels.size() == 12);
}

TEST_CASE_METHOD(Fresh, "reserving changes no derived value") {
  const tf::Variable<float> v(Floats{1e-20F, 1});
  const tf::Tensor<float> x = tf::placeholder<float>({None}), y = x + tf::reduce_min(tf::log(v * v));
  initialize();
  const auto call = session.make_callable(y, x);
  call.reserve({2});
  CHECK(call(Floats{0, 0})(0) == -inf);
}

TEST_CASE_METHOD(Fresh, "recurrent layers pack fixed weights once, and again after a write", "[cpu]") {
  std::mt19937 random(5);
  const Narrow xs = tf::placeholder<float>({None, None, 7});
  const auto check_layer = [&](const std::string& name, const auto& cell, std::size_t blocks) {
    INFO(name);
    const tf::VariableScope scope(name);
    const Narrow hs = tf::nn::dynamic_rnn(cell, xs, {.time_major = true}).outputs;
    std::vector<tf::Operation> writes;
    for (const auto& variable : tf::trainable_variables<float>()) writes.push_back(variable.assign(variable * 2).op());
    tf::Session plain({.fuse = false});
    for (tf::Session* each : {&session, &plain}) each->run(tf::global_variables_initializer());
    for (const auto& [steps, batch] : {std::pair{1, 1}, {5, 1}, {4, 3}}) {
      const tf::Feeds feeds{{xs, uniform<float>(random, {steps, batch, 7})}};
      CHECK(session.explain(hs, feeds).derived.size() >= blocks);
      CHECK(near(session.run(hs, feeds), plain.run(hs, feeds), cancelling(1e-5)));
      CHECK(session.profile(hs, feeds).kernels.size() == session.explain(hs, feeds).kernels.size());
      for (tf::Session* each : {&session, &plain}) each->run(tf::group(writes));
    }
  };
  tf::set_random_seed(1);
  check_layer("lstm", tf::rnn::LSTMCell(37), 2);
  check_layer("gru", tf::rnn::GRUCell(37), 4);
  check_layer("gru_after", tf::rnn::GRUCell(37, {.reset_after = true}), 4);
}

}  // namespace test
