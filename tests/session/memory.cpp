#include <weft/backend/arena.hpp>

#include <cstring>

#include "support/process.hpp"
#include "support/test.hpp"

namespace test {
namespace {

/// Whether `action` raises the resident memory by less than `megabytes`, in a process whose heap no other test uses.
bool needs_less_than(double megabytes, const std::function<void()>& action) {
  return holds_apart([&] {
    const double used = extra_peak_mb(action);
    if (used >= megabytes) std::fprintf(stderr, "it took %.0f MB\n", used);
    return used < megabytes;
  });
}

Floats ones_of(std::size_t rows, std::size_t columns) { return Floats(Floats::shape_type{rows, columns}, 1); }

}  // namespace

TEST_CASE("an arena's blocks never overlap, and the same run then allocates nothing") {
  tf::detail::Arena arena;
  struct Held {
    tf::detail::Arena::Block block;
    std::size_t bytes;
    int mark;
  };
  std::vector<Held> held;
  held.reserve(400);
  bool is_intact = true;
  const auto run = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int i = 0; i < 400; ++i) {
      const std::size_t choice = held.empty() ? 0 : random() % 5, which = held.empty() ? 0 : random() % held.size();
      if (choice < 2) {
        const std::size_t bytes = random() % 3000;
        held.push_back({arena.allocate(bytes), bytes, i % 251});
        std::memset(held.back().block.data, held.back().mark, bytes);
      } else if (choice == 2) {
        held.push_back({arena.share(held[which].block), held[which].bytes, held[which].mark});
      } else {
        const std::byte* data = held[which].block.data;
        const auto marked = std::count(data, data + held[which].bytes, static_cast<std::byte>(held[which].mark));
        is_intact = is_intact && std::cmp_equal(marked, held[which].bytes);
        arena.release(held[which].block);
        held.erase(held.begin() + static_cast<std::ptrdiff_t>(which));
      }
    }
    held.clear();
    arena.reset();
  };
  const auto runs = [&] {
    for (unsigned seed = 0; seed < 20; ++seed) run(seed);
  };
  runs();
  CHECK(allocations_in(runs) == 0);
  CHECK(is_intact);
}

TEST_CASE_METHOD(Fresh, "initializing needs little more than the variables") {
  constexpr std::size_t one = sizeof(float) * 512 * 1024;
  for (int i = 0; i < 8; ++i) tf::Variable(tf::random_uniform<float>({512, 1024}));
  CHECK(session.explain(tf::global_variables_initializer()).arena_bytes < one / 2);
  for (int i = 0; i < 8; ++i) tf::Variable(tf::random_normal<float>({512, 1024}) * 0.1 + 1);
  for (int i = 0; i < 8; ++i) tf::Variable(tf::transpose(tf::random_normal<float>({512, 1024})));
  CHECK(session.explain(tf::global_variables_initializer()).arena_bytes < 3 * one / 2);
}

TEST_CASE_METHOD(Fresh, "plans, callables and input lengths share a session's memory") {
  const auto x = tf::placeholder<float, None, 16>();
  const Floats batch = ones_of(65'536, 16);  // 4 MB
  const auto fetch = [&](int i) { return tf::reduce_sum(tf::transpose(x + i)); };
  const auto run_many = [&] {
    std::vector<decltype(session.make_callable(fetch(0), x))> calls;
    for (int i = 0; i < 20; ++i) {
      session.run(fetch(i),
                  {{x, std::span(batch.data(), batch.size() - std::size_t{16} * static_cast<std::size_t>(i))}});
      calls.push_back(session.make_callable(fetch(i), x));
      calls.back()(batch);
    }
  };
  CHECK(needs_less_than(40, run_many));
}

TEST_CASE_METHOD(Fresh, "branches and loops in turn share their memory") {
  const auto x = tf::placeholder<float, None, 256>();
  const Floats batch = ones_of(2048, 256);  // 2 MB
  tf::Tensor<float> h = x;
  for (int i = 0; i < 20; ++i) {
    h = tf::cond(tf::constant(true), [&] { return tf::transpose(tf::transpose(h)); }, [&] { return h; });
    const auto body = [](auto k, tf::Tensor<float> v) { return std::tuple{k + 1, tf::Tensor<float>(v * 0.5)}; };
    h = std::get<1>(tf::while_loop([](auto k, auto) { return k < 1; }, body, std::tuple{0, tf::Tensor<float>(h * 2)}));
  }
  const auto call = session.make_callable(tf::reduce_mean(h), x);
  CHECK(needs_less_than(30, [&] { call(batch), call(batch); }));
  float mean = 0;
  call.run_into(mean, batch);
  CHECK(allocations_in([&] { call.run_into(mean, batch); }) == 0);
  CHECK(mean == 1);
}

TEST_CASE_METHOD(Fresh, "callables that take turns allocate nothing after their first calls") {
  const auto x = tf::placeholder<float, None>();
  const auto small = session.make_callable(tf::reduce_sum(tf::tile(x, {2})), x);
  const auto large = session.make_callable(
      tf::reduce_sum(tf::cond(
          tf::constant(true), [&] { return tf::tile(x, {900}); }, [&] { return tf::identity(x); })),
      x);
  const std::vector<double> converted(100, 1);
  float few = 0, many = 0;
  const auto both = [&] { small.run_into(few, converted), large.run_into(many, converted); };
  both();
  CHECK(allocations_in(both) == 0);
  CHECK(few == 200);
  CHECK(many == 90'000);
}

TEST_CASE_METHOD(Fresh, "the terms of a shared weight's gradient are added as they arrive") {
  const tf::Variable w(tf::zeros({512, 512}));  // 1 MB
  tf::Tensor<float> h = tf::ones({4, 512});
  for (int i = 0; i < 50; ++i) h = tf::tanh(tf::matmul(h, w));
  const auto step = tf::train::AdamOptimizer().minimize(tf::reduce_sum(h));
  CHECK(session.explain(step).arena_bytes < 6 * sizeof(float) * 512 * 512);
}

TEST_CASE_METHOD(Fresh, "a step by rows copies no table, in a branch or loop or before an op that can throw") {
  const tf::Variable table(tf::ones({200'000, 64}));  // 49 MB
  const auto loss_of = [](const tf::Tensor<float>& rows) { return tf::nn::l2_loss(tf::gather(rows, {1, 2})); };
  const auto step_on = [&](const tf::Tensor<float>& loss) {
    return tf::train::GradientDescentOptimizer(0.5).minimize(loss);
  };
  const auto always = [](const auto& branch) {
    return tf::cond(tf::constant(true), branch, [] { return tf::no_op(); });
  };
  const tf::Tensor<float> outside = loss_of(table);
  const auto repeated = [&](auto i) {
    const tf::ControlDependencies after({step_on(loss_of(table.read_value()))});
    return i + 1;
  };
  const auto look_up = [&](auto sum, auto i) {
    return sum + tf::cond(
                     i > 0, [&] { return tf::Scalar<float>(tf::reduce_sum(tf::gather(table, i))); },
                     [&] { return tf::Scalar<float>(sum); });
  };
  const std::vector<tf::Operation> steps{
      always([&] { return step_on(outside); }), always([&] { return always([&] { return step_on(loss_of(table)); }); }),
      tf::while_loop([](auto i) { return i < 10; }, repeated, 0).op(),
      tf::group(step_on(outside),
                loss_of(tf::gather(table.read_value(), tf::cast<int>(tf::gather(table.read_value(), 7))))),
      step_on(tf::reduce_sum(tf::scan(look_up, tf::constant({3, 0, 4}), 0.F)))};
  initialize();
  for (const tf::Operation& step : steps) CHECK(needs_less_than(25, [&] { session.run(step); }));
}

TEST_CASE_METHOD(Fresh, "a run that throws takes back its writes to rows and to whole variables") {
  std::mt19937 random(11);
  const Doubles initial = uniform(random, {300, 4});
  const tf::Variable table(initial);
  const auto ids = tf::placeholder<int, None, 3>();
  const auto dense_at = tf::placeholder<int>(Shape{});
  tf::train::MomentumOptimizer optimizer(0.1, 0.9);
  const auto body = [&](auto i, auto rows) {
    const auto by_rows = [&] { return optimizer.minimize(tf::nn::l2_loss(tf::gather(table.read_value(), rows))); };
    const tf::ControlDependencies after(
        {tf::cond(i == dense_at, [&] { return table.assign(table.read_value() + 1).op(); }, by_rows)});
    return i + 1;
  };
  const auto steps = tf::scan(body, ids, 0);
  initialize();
  for (const std::size_t count : {1U, 4U, 30U, 200U}) {
    for (const int dense : {-1, 0, 2}) {
      Ints rows = xt::cast<int>(uniform(random, {count + 3, 3}, 0, 12));
      rows(count + 2, 0) = 300;
      CHECK_FAILS(InvalidArgumentError, "is not in [0, 300)", session.run(steps, {{ids, rows}, {dense_at, dense}}));
      CHECK(near(session.run(table), initial, 0));
      CHECK(xt::amax(xt::abs(session.run(optimizer.get_slot(table, "momentum"))))() == 0);
    }
  }
}

TEST_CASE_METHOD(Fresh, "a branch that writes a variable still reads its value from before the run") {
  const tf::Variable v(Floats{1, 2});
  const auto write_then_read = [&] {
    const tf::Tensor<float> written = v.assign_add(Floats{10, 10});
    return tf::concat({written, tf::Tensor<float>(v)}, 0);
  };
  const auto branch = [&] {
    return tf::cond(tf::constant(true), write_then_read, [&] { return tf::Tensor<float>(v); });
  };
  const tf::Tensor<float> first = branch(), second = branch();
  initialize();
  const auto [a, b, before] = session.run(std::tuple{first, second, v});
  CHECK(near(a, {11, 12, 1, 2}));
  CHECK(near(b, {21, 22, 1, 2}));
  CHECK(near(before, {1, 2}));
}

}  // namespace test
