// weft's side of the workloads in peers/README.md, through the public API alone.
#include <weft/weft.hpp>

#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "models.hpp"
#include "protocol.hpp"
#include "support/arguments.hpp"
#include "support/session_flags.hpp"
#include "transformer.hpp"

namespace {

namespace tf = weft;
using namespace weft::literals;
using bench::adam;
using bench::conv;
using bench::Data;
using bench::dense;
using bench::Floats;
using bench::input_for;
using bench::Program;
using bench::Tensor;
using bench::weights_of;

struct Job {
  std::vector<Floats> weights;
  Data data;
  Program (*build)(const Job&, tf::Session&);
};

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

/// A program that passes each batch of the `columns` to a callable with one scalar result.
Program stepping(tf::Session& session, auto callable, const auto&... columns) {
  session.run(tf::global_variables_initializer());
  return {[callable, &columns...]([[maybe_unused]] std::size_t n) {
    float result = 0;
    callable.run_into(result, columns[n]...);
    return result;
  }};
}

Program regression(const Job& job, tf::Session& session, Tensor (*model)(const Tensor&, const Job&)) {
  const Tensor x = input_for(job.data.inputs[0]);
  const Tensor y = input_for(job.data.targets[0]);
  const auto loss = tf::reduce_mean(tf::square(model(x, job) - y));
  return stepping(session, session.make_callable(std::tuple{loss, adam().minimize(loss)}, x, y), job.data.inputs,
                  job.data.targets);
}

Program tiny(const Job& job, tf::Session& session) {
  return regression(job, session, [](const Tensor& x, const Job& of) {
    return perceptron(x, of.weights, [](auto z) -> Tensor { return tf::tanh(std::move(z)); });
  });
}

/// `model` gives the logits, and `train` the step for a loss.
Program classifier(const Job& job, tf::Session& session, Tensor (*model)(const Tensor&, const Job&),
                   tf::Operation (*train)(const Tensor&)) {
  const Tensor x = input_for(job.data.inputs[0]);
  const auto labels = tf::placeholder<int, tf::None>();
  const auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, model(x, job)));
  return stepping(session, session.make_callable(std::tuple{loss, train(loss)}, x, labels), job.data.inputs,
                  job.data.labels);
}

tf::Operation adam_step(const Tensor& loss) { return adam().minimize(loss); }

Program softmax(const Job& job, tf::Session& session) {
  return classifier(job, session, relu_perceptron,
                    [](const Tensor& loss) { return tf::train::GradientDescentOptimizer(0.1).minimize(loss); });
}

Program mlp(const Job& job, tf::Session& session) { return classifier(job, session, relu_perceptron, adam_step); }

Program cnn(const Job& job, tf::Session& session) {
  const auto model = [](const Tensor& images, const Job& of) { return bench::cnn_logits(images, of.weights); };
  return classifier(job, session, model, adam_step);
}

Program lstm(const Job& job, tf::Session& session) {
  const auto model = [](const Tensor& x, const Job& of) {
    const auto layer = [](const Floats& weight) {
      return tf::rnn::LSTMCell(tf::Shape(weight.shape())[1] / 4, {.initializer = tf::constant_initializer(weight)});
    };
    const tf::rnn::MultiRNNCell stack({layer(of.weights[0]), layer(of.weights[1])});
    return dense(tf::nn::dynamic_rnn(stack, x).state.back().h, of.weights[2]);
  };
  const auto clipped_step = [](const Tensor& loss) {
    auto optimizer = adam();
    auto pairs = optimizer.compute_gradients(loss);
    std::vector<Tensor> gradients;
    for (const auto& pair : pairs) gradients.push_back(pair.first);
    gradients = tf::clip_by_global_norm(gradients, 5).list_clipped;
    for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].first = gradients[i];
    return optimizer.apply_gradients(pairs);
  };
  return classifier(job, session, model, clipped_step);
}

Program subpixel(const Job& job, tf::Session& session) {
  return regression(job, session, [](const Tensor& x, const Job& of) {
    const auto tanh = [](const Tensor& z) -> Tensor { return tf::tanh(z); };
    return tf::nn::depth_to_space(conv(conv(conv(x, of.weights[0], tanh), of.weights[1], tanh), of.weights[2]), 3);
  });
}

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

/// It has no peer, and serves to compare builds of weft.
Program transformer(const Job& /*job*/, tf::Session& session) {
  tf::set_random_seed(1);
  const auto tokens = tf::random_uniform<int>({8, 64}, {.maxval = 512});
  const Tensor loss = tf::losses::sparse_softmax_cross_entropy(tokens, bench::transformer(tokens, 512, 128, 4, 2));
  return stepping(session, session.make_callable(std::tuple{loss, adam_step(loss)}));
}

Job make_job(const std::string& workload) {
  const std::vector<bench::Sizes> mlp_shapes{{784, 256}, {256, 128}, {128, 10}};
  const bench::Sizes vector{std::size_t{1} << 20U};
  if (workload == "tiny")
    return {weights_of({{2, 32}, {32, 32}, {32, 1}}), Data::with_targets({32, 2}, {32, 1}, 0.125f), tiny};
  if (workload == "softmax") return {weights_of({{784, 10}}), Data::with_labels({100, 784}), softmax};
  if (workload == "mlp") return {weights_of(mlp_shapes), Data::with_labels({128, 784}), mlp};
  if (workload == "cnn") return {bench::cnn_weights(), bench::cnn_data(), cnn};
  if (workload == "lstm")
    return {weights_of({{156, 512}, {256, 512}, {128, 10}}), Data::with_labels({64, 28, 28}), lstm};
  if (workload == "subpixel") {
    return {weights_of({{5, 5, 1, 64}, {3, 3, 64, 32}, {3, 3, 32, 9}}),
            Data::with_targets({16, 32, 32, 1}, {16, 96, 96, 1}, 0.125f), subpixel};
  }
  if (workload == "infer") return {weights_of(mlp_shapes), Data::inputs_only({1, 784}), infer};
  if (workload == "fused")
    return {{bench::uniform(0, vector), bench::uniform(1, vector)}, Data::with_targets(vector, vector, 1), fused};
  if (workload == "transformer") return {{}, {}, transformer};
  throw std::invalid_argument(
      "--workload must be tiny, softmax, mlp, cnn, lstm, subpixel, fused, infer or transformer, not '" + workload +
      "'");
}

void run(int argc, char** argv) {
  std::string workload;
  double seconds = 2;
  example::Arguments arguments("Times one workload in weft, and prints a line of JSON.");
  arguments.option("--workload", workload, "tiny, softmax, mlp, cnn, lstm, subpixel, fused, infer or transformer")
      .option("--seconds", seconds, "the timed part of the run");
  example::SessionFlags flags(arguments, 1);
  if (!arguments.parse(argc, argv)) return;

  const Job job = make_job(workload);
  bench::measure(workload, flags.threads, seconds, [&] {
    tf::Session session(flags.options());
    return job.build(job, session);
  });
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
