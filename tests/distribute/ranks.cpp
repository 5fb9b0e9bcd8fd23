// Runs under mpirun, with any number of ranks from 2: `ranks FOLDER [CASE]`. run.sh goes through all cases.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>

#include <weft/compiler/plan.hpp>
#include "distribute/model.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;
namespace distribute = tf::distribute;

template <class Error> bool fails(const std::string& words, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return true;
    std::printf("another message: %s\n", error.what());
  }
  return false;
}

class Suite {
 public:
  Suite(const distribute::World& world, std::string folder) : world_(world), folder_(std::move(folder)) {}

  int run_all() {
    for (const Mode mode : {Mode::all_reduce, Mode::servers}) {
      matches_one_process(mode);
      check(near(table_after_a_loop(mode), table_after_a_loop(Mode::alone)));
      check(near(embedding_after_momentum(mode), embedding_after_momentum(Mode::alone)));
      skips_together(mode);
      checkpoints(mode);
    }
    owners_keep_the_slots();
    buckets_start_in_the_backward_pass();
    gradients_are_made_in_the_message();
    weighted_means<float>(1e-6);
    weighted_means<double>(1e-14);
    means_leave_their_tensors_alone();
    a_message_outlasts_a_run_that_threw();
    statistics_and_metrics();
    losses_show_their_examples();
    a_broadcast_renews_derived_values();
    noise_differs();
    datasets();
    iterators_resume();
    mistakes();
    return report();
  }

  /// Trains to step 6 from the folder's latest checkpoint, unless the last rank meets its `fate` before step 4.
  int run_job(const std::string& fate) {
    const Values want = alone({}, 6);
    Model model(world_, {Mode::servers});
    const distribute::Saver saver;
    const bool has_resumed = saver.restore_latest(model.session, folder_);
    check(has_resumed == (fate == "resume") && model.steps() == (has_resumed ? 3 : 0));
    while (model.steps() < 6) {
      if (model.steps() == 3 && world_.rank() == world_.size() - 1) {
        if (fate == "throw") throw std::runtime_error("the disk is on fire");
        if (fate == "die") std::raise(SIGKILL);
        if (fate == "return") return 0;
        if (fate == "hang") std::this_thread::sleep_for(std::chrono::minutes(2));
      }
      model.take_step();
      saver.save(model.session, folder_ + "/model", {.global_step = model.step});
    }
    check(all_near(model.values(), want));
    return report();
  }

 private:
  /// A check passes if it holds on every rank.
  void check(bool holds, tf::Location where = {}) {
    if (!holds) std::printf("%s: failed on rank %d\n", where.to_string().c_str(), world_.rank());
    ++(world_.sum(holds ? 0 : 1) == 0 ? passed_ : failed_);
  }

  int report() const {
    if (world_.is_chief()) std::printf("%d passed, %d failed\n", passed_, failed_);
    return failed_ == 0 ? 0 : 1;
  }

  Values alone(Setup setup, std::size_t steps) const {
    setup.mode = Mode::alone;
    Model model(world_, setup);
    model.train_until(steps);
    return model.values();
  }

  bool is_same_everywhere(const Doubles& values) const {
    Doubles chiefs = values;
    tf::detail::broadcast_bytes(chiefs.data(), chiefs.size() * sizeof(double), 0, "a test");
    return near(values, chiefs, 0);
  }

  void matches_one_process(Mode mode) {
    for (const Setup& setup : {Setup{mode}, Setup{.mode = mode, .clips = true},
                               Setup{.mode = mode, .bucket_bytes = 1U << 20U, .hidden = 37}}) {
      Model model(world_, setup);
      model.train_until(6);
      check(all_near(model.values(), alone(setup, 6)));
      for (const char* name : {"first", "bias", "second"}) check(is_same_everywhere(model.values().at(name)));
    }
  }

  /// An embedding after steps through a look-up, two variables with one gradient, and a variable that a loop reads.
  Doubles table_after_a_loop(Mode mode) const {
    Fresh fresh;
    const auto placed = mode == Mode::servers ? tf::device(tf::train::replica_device_setter()) : tf::device("");
    const tf::Variable<double> embedding(table(0, 5, 2)), left(table(5, 2, 2)), right(table(7, 2, 2)),
        bias(table(9, 1, 2));
    const tf::Tensor<int> ids = tf::placeholder<int>({None});
    const Tensor kernel = left + right;
    const auto step = [&](tf::Scalar<int> i, const Tensor& state) {
      return std::tuple{tf::Scalar<int>(i + 1), Tensor(tf::tanh(tf::matmul(state, kernel) + bias))};
    };
    const auto goes_on = [](tf::Scalar<int> i, const Tensor& /*state*/) { return i < 3; };
    const Tensor last = std::get<1>(tf::while_loop(goes_on, step, std::tuple{0, Tensor(tf::gather(embedding, ids))}));
    tf::train::AdamOptimizer adam(0.05);
    const Tensor loss = tf::reduce_mean(last);
    const tf::Operation train = mode == Mode::alone
                                    ? adam.minimize(loss)
                                    : distribute::DistributedOptimizer(adam, {.bucket_bytes = 1}).minimize(loss);
    fresh.session.run(tf::global_variables_initializer());
    std::vector<int> own;
    for (int i = 0; i < 7; ++i) {
      if (mode == Mode::alone || i % world_.size() == world_.rank()) own.push_back(i * i % 5);
    }
    for (int i = 0; i < 3; ++i) fresh.session.run(train, {{ids, own}});
    return fresh.session.run(embedding);
  }

  /// Each step looks up other rows, and the rest must stay still.
  Doubles embedding_after_momentum(Mode mode) const {
    Fresh fresh;
    const auto placed = mode == Mode::servers ? tf::device(tf::train::replica_device_setter()) : tf::device("");
    const tf::Variable<double> embedding(table(0, 9, 2));
    const tf::Tensor<int> ids = tf::placeholder<int>({None});
    const Tensor loss = tf::reduce_mean(Tensor(tf::square(tf::gather(embedding, ids))));
    tf::train::MomentumOptimizer momentum(0.1, 0.9);
    const tf::Operation train =
        mode == Mode::alone ? momentum.minimize(loss) : distribute::DistributedOptimizer(momentum).minimize(loss);
    fresh.session.run(tf::global_variables_initializer());
    for (int first = 0; first < 9; first += 3) {
      std::vector<int> own;
      for (int i = first; i < first + 3; ++i) {
        if (mode == Mode::alone || i % world_.size() == world_.rank()) own.push_back(i);
      }
      fresh.session.run(train, {{ids, own}});
    }
    return fresh.session.run(embedding);
  }

  /// The input is time-major. The chief has 3 sequences of ones, the next rank 1 of fives, and any others nothing.
  void losses_show_their_examples() {
    const auto step_of = [&](const std::function<Tensor(const Tensor&)>& reduce) {
      Fresh fresh;
      const Tensor x = tf::placeholder<double>({None, None});
      const tf::Variable<double> w(0.0);
      const auto train =
          distribute::DistributedOptimizer(tf::train::GradientDescentOptimizer(1)).minimize(reduce(x * w));
      Doubles own = table(0, 4, world_.is_chief() ? 3 : world_.rank() == 1 ? 1 : 0);
      own.fill(world_.is_chief() ? 1 : 5);
      fresh.session.run(tf::global_variables_initializer());
      fresh.session.run(train, {{x, own}});
      return fresh.session.run(w);
    };
    check(near(step_of([](const Tensor& each) { return tf::reduce_mean(each); }), -2));
    check(near(step_of([](const Tensor& each) { return tf::reduce_mean(tf::gather(each, 3)) + 1; }), -2));
    check(near(step_of([](const Tensor& each) { return tf::losses::compute_weighted_loss(each); }), -2));
    const auto guarded_mean = [](const Tensor& each) -> Tensor {
      const Tensor count = tf::reduce_sum(tf::ones_like(each));
      return tf::reduce_sum(each) / tf::where(count > 0, count, 1);
    };
    check(near(step_of(guarded_mean), -2));
    check(fails<tf::InvalidArgumentError>("{.examples",
                                          [&] { step_of([](const Tensor& each) { return tf::reduce_sum(each); }); }));
  }

  void a_broadcast_renews_derived_values() {
    // Only the CPU packs weights, so on a GPU nothing is derived from plain ones.
    if (test::on_test_device().devices.empty()) check_renewal([](const Tensor& weights) { return weights; });
    check_renewal([](const Tensor& weights) -> Tensor { return tf::square(weights); });
  }

  void check_renewal(Tensor (*operand_of)(const Tensor&)) {
    Fresh fresh;
    const tf::Variable<double> weights(table(static_cast<std::size_t>(world_.rank()), 40, 40));
    const Tensor x = tf::placeholder<double>({20, 40}), y = tf::matmul(x, operand_of(weights));
    const tf::Feeds feeds{{x, table(3, 20, 40)}};
    fresh.session.run(tf::global_variables_initializer());
    check(!fresh.session.explain(y, feeds).derived.empty());
    check(is_same_everywhere(fresh.session.run(y, feeds)) == world_.is_chief());
    tf::distribute::broadcast_global_variables(fresh.session);
    check(is_same_everywhere(fresh.session.run(y, feeds)));
  }

  void noise_differs() {
    Fresh fresh;
    tf::set_random_seed(1);
    const auto is_the_chiefs = [&](const Tensor& noise) { return is_same_everywhere(fresh.session.run(noise)); };
    check(is_the_chiefs(tf::nn::dropout(tf::ones<double>({99}), 0.5)) == world_.is_chief());
    check(is_the_chiefs(tf::nn::dropout(tf::ones<double>({99}), 0.5, {.seed = 2})) == world_.is_chief());
    check(is_the_chiefs(tf::random_normal<double>({99})) == world_.is_chief());
    check(is_the_chiefs(tf::random_normal<double>({99}, {.seed = 2})));
  }

  void skips_together(Mode mode) {
    Model model(world_, {.mode = mode, .skips = true});
    model.take_step();
    const Values before = model.values();
    model.take_step(true);
    check(model.steps() == 1 && all_near(model.values(), before, 0));
    model.train_until(3);
    check(all_near(model.values(), alone({}, 3)));
  }

  /// Each rank names a folder of its own, so it shows who writes, and that the others need not see the files.
  void checkpoints(Mode mode) {
    const std::string own = tf::detail::concat(folder_, "/mode", static_cast<int>(mode), "-rank", world_.rank());
    fs::remove_all(own);
    std::string prefix;
    {
      Model model(world_, {mode});
      model.train_until(3);
      const distribute::Saver saver;
      check(!saver.restore_latest(model.session, own));
      prefix = saver.save(model.session, own + "/model", {.global_step = model.step});
      distribute::FileWriter(own, model.graph).add_scalar("loss", 1);
      check(prefix.ends_with("rank0/model-3") && fs::exists(own) == world_.is_chief());
    }
    const Values want = alone({}, 6);
    for (const Mode other : {Mode::alone, Mode::all_reduce, Mode::servers}) {
      Model model(world_, {other});
      if (other == Mode::alone) {
        tf::train::Saver().restore(model.session, prefix);
      } else {
        check(distribute::Saver().restore_latest(model.session, own));
      }
      check(model.steps() == 3);
      model.train_until(6);
      check(all_near(model.values(), want));
    }
    {
      Model single(world_, {});
      single.train_until(2);
      if (world_.is_chief()) prefix = tf::train::Saver().save(single.session, own + "/single");
    }
    Model model(world_, {mode});
    distribute::Saver().restore(model.session, prefix);
    model.train_until(6);
    check(all_near(model.values(), want));

    Model wider(world_, {.mode = mode, .hidden = 6});
    const Values before = wider.values();
    check(fails<tf::Error>("variable 'bias'", [&] { distribute::Saver().restore(wider.session, prefix); }));
    check(fails<tf::Error>("absent", [&] { distribute::Saver().restore(wider.session, own + "/absent"); }));
    check(all_near(wider.values(), before, 0));
  }

  void owners_keep_the_slots() {
    Model model(world_, {Mode::servers});
    const auto task = [](int rank) { return "/job:ps/task:" + std::to_string(rank); };
    const std::map<std::string, int> owners{{"first", 0}, {"bias", 1}, {"second", world_.size() == 2 ? 1 : 2}};
    for (const auto& [name, owner] : owners) {
      check(model.graph.get_operation_by_name(name).device() == task(owner));
      check(model.values().contains(name + "/Adam_1") == (world_.rank() == owner));
    }
    check(std::ssize(tf::Session().list_devices()) == 1 + std::ptrdiff_t{2} * world_.size());
    const auto beyond = tf::device(task(world_.size()));
    const tf::Variable<double> lost(1.0);
    distribute::DistributedOptimizer optimizer{tf::train::AdamOptimizer()};
    check(fails<tf::InvalidArgumentError>("but there are", [&] { optimizer.minimize(Tensor(lost * lost)); }));
  }

  void buckets_start_in_the_backward_pass() {
    Model model(world_, {Mode::all_reduce});
    const tf::detail::Plan plan(
        {{}, {&node_of(model.train)}, {tf::detail::edge_of(model.x), tf::detail::edge_of(model.y)}});
    std::string order;
    for (const tf::detail::Node* node : plan.order) {
      const std::string& type = node->op->type;
      order += type == "CollectiveReduceStart" ? "s" : type == "CollectiveReduce" ? "w" : type == "MatMul" ? "m" : "";
    }
    check(order == "mmmmsmsww");
  }

  void gradients_are_made_in_the_message() {
    Fresh fresh;
    const tf::Variable<double> kernel(table(0, 100, 100));
    const Tensor loss = tf::reduce_mean(tf::matmul(tf::constant<double>(table(0, 2, 100)), kernel));
    const tf::Operation train = distribute::DistributedOptimizer(tf::train::AdamOptimizer()).minimize(loss);
    check(fresh.session.explain(train).arena_bytes < sizeof(double) * 100 * 100);
  }

  /// All ranks draw the same sizes and weights. A rank without weight has only NaNs.
  template <class T> void weighted_means(double tolerance) {
    std::mt19937 random(7);
    for (const std::size_t size : {0, 1, 17, 255, 257, 600, 5000}) {
      Fresh fresh;
      const tf::Tensor<T> x = tf::placeholder<T>({size, 1});
      const auto weight = tf::placeholder<double>(tf::Shape{});
      const tf::Tensor<T> fed = distribute::mean(x, weight), computed = distribute::mean(tf::Tensor<T>(-x), weight);
      bool agrees = true;
      for (int round = 0; round < 12; ++round) {
        std::vector<double> weights(static_cast<std::size_t>(world_.size()));
        for (double& one : weights) one = round == 0 ? 0 : static_cast<double>(random() % 4);
        const double total = std::max(std::accumulate(weights.begin(), weights.end(), 0.0), 1.0);
        Doubles want = xt::zeros<double>({size, std::size_t{1}});
        for (std::size_t rank = 0; rank < weights.size(); ++rank) want += weights[rank] / total * table(rank, size, 1);

        const auto rank = static_cast<std::size_t>(world_.rank());
        Doubles own = table(rank, size, 1);
        if (weights[rank] == 0) own.fill(std::nan(""));
        const auto [one, other] = fresh.session.run(std::tuple{fed, computed}, {{x, own}, {weight, weights[rank]}});
        agrees = agrees && near(one, want, tolerance) && near(-other, want, tolerance);
      }
      check(agrees);
    }
  }

  void means_leave_their_tensors_alone() {
    Fresh fresh;
    const Tensor own = tf::constant<double>(world_.rank()) + 1.0;
    const Tensor mean = distribute::mean(own);
    const double want_own = world_.rank() + 1, want_mean = (world_.size() + 1) / 2.0;
    const auto [fetched, beside_it] = fresh.session.run(std::tuple{own, mean});
    check(near(fetched, want_own) && near(beside_it, want_mean));
    check(near(fresh.session.run(Tensor(own - mean)), want_own - want_mean));
    check(near(fresh.session.run(Tensor(mean + distribute::mean(own))), 2 * want_mean));
  }

  /// The chief is at its next run before the others have read what it sent in one that threw.
  void a_message_outlasts_a_run_that_threw() {
    Fresh fresh;
    const Tensor x = tf::placeholder<double>({100'000, 1});
    const tf::Tensor<int> row = tf::placeholder<int>(tf::Shape{});
    const tf::detail::Node& start = tf::detail::start_mean(
        {tf::DType::float64, {x.shape()}}, tf::detail::edge_of(tf::constant(1.0)), {tf::detail::edge_of(Tensor(-x))});
    const Tensor checked = tf::gather(x, row);
    const auto mean =
        tf::detail::Handles::wrap<Tensor>(tf::detail::finish_mean(start, {tf::detail::edge_of(checked)->node})[0]);
    const auto is_right = [&](std::size_t first, int looked_up) {
      const Doubles values = table(first, 100'000, 1);
      return near(-fresh.session.run(mean, {{x, values}, {row, looked_up}}), values);
    };
    if (!world_.is_chief()) std::this_thread::sleep_for(std::chrono::milliseconds(300));
    const bool first = world_.is_chief() ? fails<tf::Error>("123456", [&] { is_right(0, 123'456); }) : is_right(0, 0);
    const bool second = is_right(1, 0);
    check(first && second);
  }

  void statistics_and_metrics() {
    Fresh fresh;
    const tf::Tensor<float> x = tf::placeholder<float>({None, 1});
    const tf::Tensor<float> normalized = tf::layers::batch_normalization(x, {.momentum = 0.5, .training = true});
    const auto count = tf::placeholder<double>(tf::Shape{});
    distribute::DistributedOptimizer optimizer(tf::train::GradientDescentOptimizer(0.25), {.examples = count});
    const tf::Operation train = optimizer.minimize(tf::reduce_mean(normalized));
    const tf::metrics::Metric metric = tf::metrics::mean(x);
    const tf::metrics::Metric error = tf::metrics::root_mean_squared_error(tf::zeros_like(x), x);
    const tf::metrics::Metric precision = tf::metrics::precision(tf::Tensor<bool>(x > 5), x, {.threshold = 1});
    fresh.session.run(tf::group(tf::global_variables_initializer(), tf::local_variables_initializer()));

    // The chief has 1, 2 and 3, the next rank has 10, and any others have nothing.
    Doubles rows = table(0, world_.is_chief() ? 3 : world_.rank() == 1 ? 1 : 0, 1);
    std::iota(rows.data(), rows.data() + rows.size(), world_.is_chief() ? 1 : 10);
    fresh.session.run(tf::group(train, metric.update_op, error.update_op, precision.update_op),
                      {{x, rows}, {count, rows.size()}});
    const auto value = [&](const std::string& name) -> Doubles {
      return fresh.session.run<float>("batch_normalization/" + name + ":0");
    };
    check(near(value("moving_mean"), {2.0}, 1e-6));
    check(near(value("beta"), {-0.25}, 1e-6));
    check(is_same_everywhere(value("moving_variance")));
    check(near(value("moving_variance"), {0.5 + 0.5 * 12.5}, 1e-6));
    check(near(fresh.session.run(distribute::mean(metric)), 4));
    check(near(fresh.session.run(distribute::mean(error)), std::sqrt(114.0 / 4)));
    check(near(fresh.session.run(distribute::mean(precision)), 1.0 / 3));
    check(near(fresh.session.run(distribute::mean(tf::constant<double>(world_.rank()))), (world_.size() - 1) / 2.0));
  }

  void datasets() {
    const Fresh fresh;
    const auto totals = [&](const tf::data::Dataset<std::int64_t>& batches) {
      std::vector<double> sums;
      for (const auto& batch : batches) {
        double sum = 0;
        for (const std::int64_t number : batch.storage()) sum += static_cast<double>(number);
        sums.push_back(world_.sum(sum));
      }
      return sums;
    };
    const auto numbers = tf::data::range(1, 8);
    check(totals(distribute::split_batches(numbers.batch(3))) == std::vector<double>{6, 15, 7});
    check(totals(distribute::split_batches(tf::data::range(1000).shuffle(1000).batch(1000))) ==
          std::vector<double>{499'500});
    const auto uneven = distribute::pad_to_longest(numbers.shard(world_.size(), world_.rank()).batch(1));
    check(world_.size() > 3 ||
          totals(uneven) == (world_.size() == 2 ? std::vector<double>{3, 7, 11, 7} : std::vector<double>{6, 15, 7}));
    const auto last_only = numbers.take(world_.rank() == world_.size() - 1 ? 3 : 0).batch(2);
    check(totals(distribute::pad_to_longest(last_only)) == std::vector<double>{3, 3});
    check(fails<tf::InvalidArgumentError>("call batch first", [&] { distribute::split_batches(numbers); }));
  }

  void iterators_resume() {
    Fresh fresh;
    const tf::Variable<double> weight(1.0);
    const auto batches = tf::data::range(100).shard(world_.size(), world_.rank()).batch(1);
    const auto next = distribute::pad_to_longest(batches).make_one_shot_iterator().get_next();
    const distribute::Saver saver;
    fresh.session.run(weight.initializer());
    for (int skipped = 0; skipped <= 1; ++skipped) fresh.session.run(next);
    const std::string prefix = saver.save(fresh.session, folder_ + "/iterators/model");
    tf::Session restarted({.threads = 1});
    saver.restore(restarted, prefix);
    check(restarted.run(next)(0) == 2 * world_.size() + world_.rank());
  }

  void mistakes() {
    const bool is_last = world_.rank() == world_.size() - 1;
    {
      Model model(world_, {.mode = Mode::all_reduce, .hidden = is_last ? 6U : 5U});
      check(fails<tf::InvalidArgumentError>(
          "variable 'first' (float64 (3, 6)) where rank 0 has variable 'first' (float64 (3, 5))",
          [&] { model.take_step(); }));
    }
    {
      Model model(world_, {Mode::all_reduce});
      if (is_last) tf::Variable<double>(1.0, {"extra"});
      check(fails<tf::InvalidArgumentError>("variable 'extra'", [&] { model.take_step(); }));
    }
    Fresh fresh;
    const tf::Variable<double> weight(1.0);
    const tf::train::AdamOptimizer adam;
    distribute::DistributedOptimizer optimizer(adam);
    check(fails<tf::InvalidArgumentError>(
        "this rank's alone", [&] { optimizer.apply_gradients(adam.compute_gradients(Tensor(weight * weight))); }));
    check(fails<tf::InvalidArgumentError>("ps_tasks", [] { tf::train::replica_device_setter({.ps_tasks = 99}); }));
    for (const double bad : {-1.0, std::nan(""), HUGE_VAL}) {
      check(fails<tf::InvalidArgumentError>("weight must be finite and at least 0",
                                            [&] { fresh.session.run(distribute::mean(tf::constant(1.0), bad)); }));
    }
    check(fails<tf::FailedPreconditionError>("only one World", [] { const distribute::World second; }));
  }

  const distribute::World& world_;
  std::string folder_;
  int passed_ = 0, failed_ = 0;
};

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  try {
    if (argc < 2) throw std::invalid_argument("usage: ranks FOLDER [throw|die|return|hang|resume]");
    const std::string fate = argc > 2 ? argv[2] : "";
    const weft::distribute::World world({.timeout_secs = fate == "hang" ? 5.0 : 120.0});
    test::Suite suite(world, argv[1]);
    if (!fate.empty()) return suite.run_job(fate);
    const int status = suite.run_all();
    MPI_Finalize();  // as a program may that uses MPI itself; the jobs leave it to the World
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
