// weft's side of the workloads in peers/README.md, through the public API alone.
#include <weft/weft.hpp>

#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "protocol.hpp"
#include "support/arguments.hpp"

namespace {

namespace tf = weft;
using namespace weft::literals;
using bench::Data;
using bench::Floats;
using bench::Program;
using Tensor = tf::Tensor<float>;

struct Job {
  std::vector<Floats> weights;
  Data data;
  Program (*build)(const Job&, tf::Session&);
};

std::vector<Floats> dense_weights(const bench::Sizes& widths) {
  std::vector<Floats> weights;
  for (std::size_t l = 0; l + 1 < widths.size(); ++l) weights.push_back(bench::weight(l, {widths[l], widths[l + 1]}));
  return weights;
}

Tensor perceptron(Tensor x, const std::vector<Floats>& weights, auto activation) {
  for (const Floats& weight : weights) {
    const tf::Variable kernel(weight);
    const tf::Variable bias(tf::zeros({weight.shape(1)}));
    x = &weight == &weights.back() ? Tensor(tf::matmul(x, kernel) + bias) : activation(tf::matmul(x, kernel) + bias);
  }
  return x;
}

Tensor relu_perceptron(const Tensor& x, const Job& job) {
  return perceptron(x, job.weights, [](auto z) -> Tensor { return tf::nn::relu(std::move(z)); });
}

Tensor input_for(const Floats& batch) { return tf::placeholder<float>(tf::Shape(batch.shape())); }

tf::train::AdamOptimizer adam() {
  return tf::train::AdamOptimizer(1e-3, {.epsilon_placement = tf::train::EpsilonPlacement::pytorch});
}

/// A program that passes each batch of the `columns` to a callable with one scalar result.
Program stepping(tf::Session& session, auto callable, const auto&... columns) {
  session.run(tf::global_variables_initializer());
  return {[callable, &columns...](std::size_t n) {
    float result = 0;
    callable.run_into(result, columns[n]...);
    return result;
  }};
}

Program tiny(const Job& job, tf::Session& session) {
  const Tensor x = input_for(job.data.inputs[0]);
  const Tensor y = input_for(job.data.targets[0]);
  const Tensor guess = perceptron(x, job.weights, [](auto z) -> Tensor { return tf::tanh(std::move(z)); });
  const auto loss = tf::reduce_mean(tf::square(guess - y));
  return stepping(session, session.make_callable(std::tuple{loss, adam().minimize(loss)}, x, y), job.data.inputs,
                  job.data.targets);
}

Program classifier(const Job& job, tf::Session& session, auto optimizer) {
  const Tensor x = input_for(job.data.inputs[0]);
  const auto labels = tf::placeholder<int, tf::None>();
  const auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, relu_perceptron(x, job)));
  return stepping(session, session.make_callable(std::tuple{loss, optimizer.minimize(loss)}, x, labels),
                  job.data.inputs, job.data.labels);
}

Program softmax(const Job& job, tf::Session& session) {
  return classifier(job, session, tf::train::GradientDescentOptimizer(0.1));
}

Program mlp(const Job& job, tf::Session& session) { return classifier(job, session, adam()); }

Program infer(const Job& job, tf::Session& session) {
  const Tensor x = input_for(job.data.inputs[0]);
  return stepping(session, session.make_callable(tf::reduce_max(tf::nn::softmax(relu_perceptron(x, job))), x),
                  job.data.inputs);
}

Program fused(const Job& job, tf::Session& session) {
  const tf::Variable w(job.weights[0]);
  const tf::Variable b(job.weights[1]);
  const Tensor x = input_for(job.data.inputs[0]);
  const Tensor y = input_for(job.data.targets[0]);
  const auto term = [](auto weight, auto bias, auto input, auto target) {
    return softplus(-target * tanh(weight * input + bias)) + 0.01_k * weight * weight;
  };
  const auto loss = tf::reduce_mean(tf::fuse(term, w, b, x, y));
  const auto [dw, db] = tf::gradients(loss, w, b);
  session.run(tf::global_variables_initializer());

  const auto gradients = std::make_shared<std::pair<Floats, Floats>>();
  const auto step = [&job, gradients, callable = session.make_callable(std::tuple{loss, dw, db}, x, y)](std::size_t n) {
    float value = 0;
    callable.run_into(std::tie(value, gradients->first, gradients->second), job.data.inputs[n], job.data.targets[n]);
    return value;
  };
  const auto squared_norm = [gradients] {
    double total = 0;
    for (const Floats* gradient : {&gradients->first, &gradients->second}) {
      for (const double slope : gradient->storage()) total += slope * slope;
    }
    return total;
  };
  return {step, squared_norm};
}

Job make_job(const std::string& workload) {
  const bench::Sizes mlp_widths{784, 256, 128, 10};
  const bench::Sizes vector{std::size_t{1} << 20U};
  if (workload == "tiny") return {dense_weights({2, 32, 32, 1}), Data::with_targets({32, 2}, {32, 1}, 0.125f), tiny};
  if (workload == "softmax") return {dense_weights({784, 10}), Data::with_labels({100, 784}), softmax};
  if (workload == "mlp") return {dense_weights(mlp_widths), Data::with_labels({128, 784}), mlp};
  if (workload == "infer") return {dense_weights(mlp_widths), Data::inputs_only({1, 784}), infer};
  if (workload == "fused")
    return {{bench::uniform(0, vector), bench::uniform(1, vector)}, Data::with_targets(vector, vector, 1), fused};
  throw std::invalid_argument("--workload must be tiny, softmax, mlp, fused or infer, not '" + workload + "'");
}

void run(int argc, char** argv) {
  std::string workload;
  int threads = 1;
  double seconds = 2;
  example::Arguments arguments("Times one workload in weft, and prints a line of JSON.");
  arguments.option("--workload", workload, "tiny, softmax, mlp, fused or infer")
      .option("--threads", threads, "the session's threads", 1)
      .option("--seconds", seconds, "the timed part of the run");
  if (!arguments.parse(argc, argv)) return;

  const Job job = make_job(workload);
  bench::measure(workload, threads, seconds, [&] {
    tf::Session session({.threads = threads});
    return job.build(job, session);
  });
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
