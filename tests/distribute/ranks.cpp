// Runs under mpirun, with any number of ranks from 2: `ranks FOLDER [CASE]`. run.sh goes through all cases.
#include <chrono>
#include <csignal>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>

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
      skips_together(mode);
      checkpoints(mode);
    }
    owners_keep_the_slots();
    buckets_start_in_the_backward_pass();
    statistics_and_metrics();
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
    check(std::ssize(model.session.list_devices()) == 1 + std::ptrdiff_t{2} * world_.size());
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

  void statistics_and_metrics() {
    Fresh fresh;
    const tf::Tensor<float> x = tf::placeholder<float>({None, 1});
    const tf::Tensor<float> normalized = tf::layers::batch_normalization(x, {.momentum = 0.5, .training = true});
    const auto count = tf::placeholder<double>(tf::Shape{});
    distribute::DistributedOptimizer optimizer(tf::train::GradientDescentOptimizer(0.25), {.examples = count});
    const tf::Operation train = optimizer.minimize(tf::reduce_mean(normalized));
    const tf::metrics::Metric metric = tf::metrics::mean(x);
    fresh.session.run(tf::group(tf::global_variables_initializer(), tf::local_variables_initializer()));

    // The chief has 1, 2 and 3, the next rank has 10, and any others have nothing.
    Doubles rows = table(0, world_.is_chief() ? 3 : world_.rank() == 1 ? 1 : 0, 1);
    std::iota(rows.data(), rows.data() + rows.size(), world_.is_chief() ? 1 : 10);
    fresh.session.run(tf::group(train, metric.update_op), {{x, rows}, {count, rows.size()}});
    const auto value = [&](const std::string& name) -> Doubles {
      return fresh.session.run<float>("batch_normalization/" + name + ":0");
    };
    check(near(value("moving_mean"), {2.0}, 1e-6));
    check(near(value("beta"), {-0.25}, 1e-6));
    check(is_same_everywhere(value("moving_variance")));
    check(near(fresh.session.run(distribute::mean(metric)), 4));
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
    const Fresh fresh;
    const tf::Variable<double> weight(1.0);
    const tf::train::AdamOptimizer adam;
    distribute::DistributedOptimizer optimizer(adam);
    check(fails<tf::InvalidArgumentError>(
        "this rank's alone", [&] { optimizer.apply_gradients(adam.compute_gradients(Tensor(weight * weight))); }));
    check(fails<tf::InvalidArgumentError>("ps_tasks", [] { tf::train::replica_device_setter({.ps_tasks = 99}); }));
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
    return fate.empty() ? suite.run_all() : suite.run_job(fate);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
