// weft's side of the model families in peers/README.md, at any sizes, through the public API alone.
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <functional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "models.hpp"
#include "networks.hpp"
#include "protocol.hpp"
#include "support/arguments.hpp"
#include "support/session_flags.hpp"

namespace {

namespace tf = weft;
namespace networks = bench::networks;
using bench::Data;
using bench::Floats;
using bench::Program;
using bench::Tensor;
using tf::Dim;
using tf::Shape;

constexpr std::uint64_t first_variable = 1000, probe_tensor = 300;

/// A model whose name is its family and then its sizes, as in "gru-32-50-64-128".
struct Model {
  enum class Update : std::uint8_t { none, adam, momentum, slow_momentum };

  Shape input;
  Update update;
  std::function<Tensor(const Tensor&)> network;
  /// If not 0, the input has tokens, and each of them a label.
  Dim vocabulary = 0;
};

Model model_named(const std::string& name) {
  using enum Model::Update;
  std::istringstream words(name);
  std::string family;
  std::getline(words, family, '-');
  std::vector<Dim> n;
  for (std::string word; std::getline(words, word, '-');) n.push_back(std::stoll(word));
  const auto is = [&](const char* which, std::size_t sizes) { return family == which && n.size() == sizes; };
  const networks::Convolutional training{true}, inferring{false};

  if (family == "perceptron" && n.size() >= 2)
    return {{n[0], n[1]}, adam, [=](const Tensor& x) { return networks::perceptron(x, std::span(n).subspan(2)); }};
  if (is("gpt", 6))
    return {{n[0], n[1]},
            adam,
            [=](const Tensor& x) { return networks::gpt(tf::cast<int>(x), n[2], n[3], n[4], n[5]); },
            n[5]};
  if (is("resnet", 4))
    return {{n[0], n[1], n[1], 3}, momentum, [=](const Tensor& x) { return training.resnet(x, n[2], n[3], false); }};
  if (is("mobilenet", 3))
    return {{n[0], n[1], n[1], 3}, slow_momentum, [=](const Tensor& x) { return training.mobilenet(x, n[2]); }};
  if (is("gru", 4)) {
    return {{n[0], n[1], n[2]}, adam, [=](const Tensor& x) -> Tensor {
              return tf::layers::dense(tf::reduce_mean(networks::gru(x, n[3], 1), 1), networks::classes);
            }};
  }
  if (is("resnet_infer", 3))
    return {{1, n[0], n[0], 3}, none, [=](const Tensor& x) { return inferring.resnet(x, n[1], n[2], true); }};
  if (is("mobilenet_infer", 2))
    return {{1, n[0], n[0], 3}, none, [=](const Tensor& x) { return inferring.mobilenet(x, n[1]); }};
  if (is("encoder_infer", 5))
    return {{n[0], n[1], n[2]}, none, [=](const Tensor& x) { return networks::encoder(x, n[3], n[4]); }};
  if (is("attention", 5))
    return {{n[0], n[1], n[2], n[3]}, none, [=](const Tensor& x) { return networks::attention(x, n[4] != 0); }};
  if (is("gru_infer", 4)) return {{1, n[0], n[1]}, none, [=](const Tensor& x) { return networks::gru(x, n[2], n[3]); }};
  throw std::invalid_argument("'" + name + "' is no family with its sizes; benchmarks/peers/README.md lists them");
}

Data data_for(const Model& model) {
  const bench::Sizes shape(model.input.begin(), model.input.end());
  if (model.update == Model::Update::none) return Data::inputs_only(shape);
  if (model.vocabulary == 0) return Data::with_labels(shape);
  Data data = Data::inputs_only(shape);
  for (std::size_t n = 0; n < bench::batches; ++n) {
    std::vector<int>& labels = data.labels.emplace_back();
    for (float& value : data.inputs[n].storage()) {
      const Dim token = bench::bits(bench::first_input + n, labels.size()) % model.vocabulary;
      value = static_cast<float>(token);
      labels.push_back(static_cast<int>((7 * token + 1) % model.vocabulary));
    }
  }
  return data;
}

/// What peers/README.md gives the variable with this number.
Floats initial_value(std::size_t number, const tf::Variable<float>& variable) {
  const Shape shape = variable.shape();
  const std::string name = variable.name();
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  const Dim fan_in = has("depthwise") ? shape[0] * shape[1] : shape.num_elements() / shape[-1];
  const double bound = shape.rank() == 1 || has("bias") ? 0.1
                       : has("keys") || has("values")
                           ? 2
                           : std::sqrt((shape.rank() == 4 ? 6.0 : 3.0) / static_cast<double>(fan_in));
  Floats values = bench::uniform(first_variable + number, {shape.begin(), shape.end()}, static_cast<float>(bound));
  for (float& value : values.storage()) value += has("gamma") || has("variance") ? 1.F : 0.F;
  return values;
}

/// A positive number that a change of any element moves.
float fingerprint(const std::vector<float>& y) {
  const Floats probe = bench::uniform(probe_tensor, {y.size()});
  double squares = 0, projection = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    squares += double{y[i]} * y[i];
    projection += double{y[i]} * probe.flat(i);
  }
  return static_cast<float>(4 * std::sqrt(squares) + projection);
}

/// The program of a model, and a way to profile its step.
struct Built {
  Program program;
  std::function<tf::Profile()> profile;
};

Built inference(const Tensor& x, const Tensor& y, const Data& data, tf::Session& session) {
  const auto step =
      [callable = session.make_callable(y, x), &data, taken = 0,
       result = std::vector<float>(static_cast<std::size_t>(y.shape().num_elements()))](std::size_t n) mutable {
        callable.run_into(result, data.inputs[n]);
        // Only the steps before the timed ones are checked.
        taken = std::min(taken + 1, 12);
        return taken == 1 || taken == 11 ? fingerprint(result) : result[0];
      };
  return {{step}, [=, &data, &session] { return session.profile(y, {{x, data.inputs[0]}}); }};
}

Built training(const Tensor& x, const Tensor& logits, Model::Update update, const Data& data, tf::Session& session) {
  const tf::Tensor<int> labels = tf::placeholder<int>({data.labels[0].size()});
  const Tensor rows = tf::reshape(logits, {-1, logits.shape()[-1]});
  const Tensor loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, rows));
  const double rate = update == Model::Update::slow_momentum ? 1e-5 : 1e-3;
  const std::tuple fetches{loss, update == Model::Update::adam
                                     ? bench::adam().minimize(loss)
                                     : tf::train::MomentumOptimizer(rate, 0.9).minimize(loss)};
  const auto step = [callable = session.make_callable(fetches, x, labels), &data](std::size_t n) {
    float result = 0;
    callable.run_into(result, data.inputs[n], data.labels[n]);
    return result;
  };
  return {{step},
          [=, &data, &session] { return session.profile(fetches, {{x, data.inputs[0]}, {labels, data.labels[0]}}); }};
}

Built build(const Model& model, const Data& data, tf::Session& session) {
  const Tensor x = tf::placeholder<float>(model.input);
  const Tensor y = model.network(x);
  const std::vector<tf::Variable<float>> variables = tf::global_variables<float>();
  Built built = model.update == Model::Update::none ? inference(x, y, data, session)
                                                    : training(x, y, model.update, data, session);
  session.run(tf::global_variables_initializer());
  for (std::size_t i = 0; i < variables.size(); ++i) variables[i].load(initial_value(i, variables[i]), session);
  built.program.gflop = [profile = built.profile] {
    double flops = 0;
    for (const tf::ProfiledKernel& kernel : profile().kernels) flops += kernel.flops;
    return flops / 1e9;
  };
  return built;
}

void run(int argc, char** argv) {
  std::string workload, profile;
  double seconds = 2;
  example::Arguments arguments("Times one model in weft, and prints a line of JSON.");
  arguments.option("--workload", workload, "a family and its sizes, such as gru-32-50-64-128")
      .option("--seconds", seconds, "the timed part of the run")
      .option("--profile", profile, "a file for the profile of a step");
  example::SessionFlags flags(arguments, 1);
  if (!arguments.parse(argc, argv)) return;

  const Model model = model_named(workload);
  const Data data = data_for(model);
  tf::Session session(flags.options());
  Built built;
  bench::measure(workload, flags.threads, seconds, [&] { return (built = build(model, data, session)).program; });
  if (!profile.empty() && !(std::ofstream(profile) << built.profile()))
    throw std::runtime_error("cannot write " + profile);
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
