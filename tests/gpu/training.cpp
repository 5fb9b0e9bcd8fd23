#include <weft/checkpoint.hpp>
#include <weft/model.hpp>

#include <thread>

#include "../../benchmarks/networks.hpp"
#include "support/files.hpp"
#include "watched.hpp"

namespace test::training {

namespace networks = bench::networks;
using Tensor = tf::Tensor<float>;

/// A classifier's training step, with Adam on a schedule.
struct Classifier {
  Classifier(const Shape& shape, const std::function<Tensor(const Tensor&)>& network)
      : x(tf::placeholder<float>(shape, "x")) {
    const Tensor logits = tf::reshape(network(x), {-1, networks::classes});
    labels = tf::placeholder<int>({logits.shape()[0]}, "labels");
    loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
    const auto count = tf::train::get_or_create_global_step();
    step = tf::train::AdamOptimizer(tf::train::cosine_decay(0.01F, count, 20), {.epsilon = 1e-3})
               .minimize(loss, {.global_step = count});
    std::mt19937 random(1);
    inputs = uniform<float>(random, shape, 0, 3);
    classes = xt::cast<int>(uniform(random, labels.shape(), 0, networks::classes));
  }

  tf::Feeds feeds() const { return {{x, inputs}, {labels, classes}}; }
  Doubles losses(tf::Session& session, std::size_t steps) const {
    Doubles all = xt::zeros<double>({steps});
    for (double& value : all) value = std::get<0>(session.run(std::tuple{loss, step}, feeds()))();
    return all;
  }

  Tensor x, loss;
  tf::Tensor<int> labels;
  tf::Operation step;
  Floats inputs;
  Ints classes;
};

inline Classifier perceptron() {
  return {{5, 7}, [](const Tensor& x) { return networks::perceptron(x, std::array<tf::Dim, 1>{9}); }};
}

inline Classifier cnn() {
  return {{3, 6, 6, 2}, [](const Tensor& x) {
            const networks::Convolutional layers{true};
            return layers.head(tf::layers::max_pooling2d(tf::nn::relu(layers.conv(x, 4, 3, 1)), 2, 2));
          }};
}

inline Classifier transformer() {
  return {{2, 5}, [](const Tensor& x) {
            const auto tokens = tf::constant(Ints{{0, 3, 3, 9, 1}, {2, 2, 7, 0, 3}});
            return Tensor(networks::gpt(tokens, 8, 2, 1, networks::classes) * tf::expand_dims(x, -1));
          }};
}

TEST_CASE("a steady step moves only its feeds and fetches, allocates nothing, waits once, and agrees with the CPU") {
  for (const auto build : {perceptron, cnn, transformer}) {
    OnGpu on;
    const Classifier model = build();
    on.initialize();
    const Doubles losses = model.losses(on.session, 5);
    CHECK(near(losses, model.losses(on.cpu, 5), 1e-4));
    CHECK(losses(4) < losses(0));

    tf::Session again(on.graph, on.options());
    again.run(tf::global_variables_initializer());
    CHECK(model.losses(again, 5) == losses);

    const auto step = on.session.make_callable(std::tuple{model.loss, model.step}, model.x, model.labels);
    float loss = 0;
    step.run_into(loss, model.inputs, model.classes);
    on.watch.clear();
    CHECK(allocations_in([&] { step.run_into(loss, model.inputs, model.classes); }) == 0);
    const std::size_t tokens = build == transformer ? 10 * sizeof(std::int64_t) : 0;
    CHECK(on.watch.uploaded_bytes == 4 * (model.inputs.size() + model.classes.size()) + tokens);
    CHECK(on.watch.downloaded_bytes == sizeof loss);
    CHECK(on.watch.allocations == 0);
    CHECK(on.watch.waits == 1);
  }
}

TEST_CASE("nine in ten kernels of each family's step run on the GPU") {
  const networks::Convolutional layers{true};
  const std::vector<std::pair<Shape, std::function<Tensor(const Tensor&)>>> families{
      {{8, 7}, [](const Tensor& x) { return networks::perceptron(x, std::array<tf::Dim, 3>{9, 5, 11}); }},
      {{2, 8}, [](const Tensor& x) { return networks::gpt(tf::cast<int>(x), 8, 2, 2, networks::classes); }},
      {{2, 8, 8, 3}, [&](const Tensor& x) { return layers.resnet(x, 4, 1, false); }},
      {{2, 32, 32, 3}, [&](const Tensor& x) { return layers.mobilenet(x, 25); }},
      {{2, 5, 3}, [](const Tensor& x) { return tf::layers::dense(networks::gru(x, 4, 1), networks::classes); }}};
  for (const auto& [shape, network] : families) {
    OnGpu on;
    const Classifier model(shape, network);
    const tf::Operation step = tf::train::AdamOptimizer().minimize(model.loss);
    const tf::Explanation plan = on.session.explain(std::tuple{model.loss, step}, model.feeds());
    INFO(plan);
    CHECK(10 * types_on_cpu(plan).size() <= plan.kernels.size());
  }
}

TEST_CASE_METHOD(OnGpu, "checkpoints and exports move freely between the CPU and a GPU") {
  const Classifier model = perceptron();
  const TemporaryFolder folder;
  const tf::train::Saver saver;
  initialize();
  model.losses(session, 3);
  saver.restore(cpu, saver.save(session, folder / "gpu"));
  CHECK(near(model.losses(session, 2), model.losses(cpu, 2), 1e-4));
  model.losses(cpu, 2);
  saver.restore(session, saver.save(cpu, folder / "cpu"));
  CHECK(near(model.losses(session, 2), model.losses(cpu, 2), 1e-4));

  const Tensor weights = tf::trainable_variables<float>()[0], hidden = tf::matmul(model.x, weights);
  tf::export_onnx(session, folder / "layer.onnx", {{"x", model.x}}, {{"hidden", hidden}});
  const Floats want = session.run(hidden, model.feeds());
  const tf::Model imported = tf::import_model(folder / "layer.onnx", {.trainable = true, .name = "imported"});
  session.run(tf::global_variables_initializer());
  CHECK(near(session.run(imported.output<float>(), {{imported.input<float>(), model.inputs}}), Doubles(want),
             cancelling()));
}

TEST_CASE_METHOD(OnGpu, "a skipped step changes nothing, and still waits once") {
  const auto x = tf::placeholder<float, 3>();
  const tf::Variable<float> weight(tf::ones({3}));
  const auto count = tf::train::get_or_create_global_step();
  const auto step = tf::train::GradientDescentOptimizer(0.5).minimize(tf::reduce_sum(weight * x),
                                                                      {.global_step = count, .skip_non_finite = true});
  initialize();
  session.run(step, {{x, std::vector{1, 2, 4}}});
  watch.clear();
  session.run(step, {{x, std::vector{1.0, nan, 4.0}}});
  CHECK(watch.waits == 1);
  CHECK(near(session.run(weight), {0.5, 0, -1}));
  CHECK(session.run(count)() == 1);
}

TEST_CASE_METHOD(OnGpu, "readers on other threads see whole steps") {
  const tf::Variable<float> up(tf::zeros({300})), down(tf::zeros({300}));
  const auto step = tf::group(up.assign_add(tf::ones({300})), down.assign_sub(tf::ones({300})));
  const Tensor on_gpu = up + down;
  const auto scope = tf::device("/cpu:0");
  const Tensor on_cpu = up + down;
  initialize();
  std::atomic<int> torn = 0;
  std::vector<std::thread> threads;
  for (const Tensor& sum : {on_gpu, on_cpu, on_gpu}) {
    threads.emplace_back([&, sum] {
      for (int i = 0; i < 100; ++i) {
        torn += xt::any(xt::not_equal(session.run(sum), 0.F)) ? 1 : 0;
        if (i % 2 == 0) session.run(step);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(torn == 0);
  CHECK(session.run(up)(299) == 150);
}

}  // namespace test::training
