// Recurrent cells, alone and unrolled, with their gradients.
#include <optional>

#include "harness.hpp"

namespace conformance {
namespace {

/// A cell, and TensorFlow's path to each tensor of its state.
template <class T> struct DescribedCell {
  tf::rnn::AnyCell<T> cell;
  std::vector<std::string> paths;
};

template <class T> DescribedCell<T> make_cell(const Json& attrs) {
  using namespace tf::rnn;
  require_known(attrs, {"type", "num_units", "cells", "activation", "forget_bias", "use_peepholes", "num_proj",
                        "cell_clip", "proj_clip"});
  const std::string type = attrs.at("type");
  if (type == "MultiRNNCell") {
    std::vector<AnyCell<T>> cells;
    std::vector<std::string> paths;
    for (const Json& inner : attrs.at("cells")) {
      const DescribedCell<T> layer = make_cell<T>(inner);
      for (const std::string& path : layer.paths) paths.push_back("/" + std::to_string(cells.size()) + path);
      cells.push_back(layer.cell);
    }
    return {MultiRNNCell(cells), paths};
  }
  const tf::Dim units = attrs.at("num_units");
  if (attrs.value("activation", "relu") != "relu") throw Failure("unknown activation");
  const tf::Activation activation = attrs.contains("activation") ? tf::activations::relu : tf::Activation();
  const double forget_bias = attrs.value("forget_bias", 1.0);
  if (type == "BasicRNNCell") return {BasicRNNCell(units, {activation}), {""}};
  if (type == "GRUCell") return {GRUCell(units, {activation}), {""}};
  if (type == "BasicLSTMCell") return {BasicLSTMCell(units, {forget_bias, activation}), {"/c", "/h"}};
  if (type != "LSTMCell") throw Failure("unknown cell " + type);
  LSTMCellOptions options{
      .use_peepholes = attrs.value("use_peepholes", false), .forget_bias = forget_bias, .activation = activation};
  if (attrs.contains("cell_clip")) options.cell_clip = attrs.at("cell_clip").get<double>();
  if (attrs.contains("num_proj")) options.num_proj = attrs.at("num_proj").get<tf::Dim>();
  if (attrs.contains("proj_clip")) options.proj_clip = attrs.at("proj_clip").get<double>();
  return {LSTMCell(units, options), {"/c", "/h"}};
}

template <class T> struct RnnTrial : Trial<T> {
  using Trial<T>::Trial, Trial<T>::record, Trial<T>::array;
  using Tensor = tf::Tensor<T>;
  using State = std::vector<Tensor>;

  void run() {
    require_known(record.at("attrs"), {"time_major"});
    for (const auto& input : record.at("inputs").items()) {
      if (input.key() == "sequence_length") {
        lengths = tf::constant(to_array<int>(Value::parse(input.value())));
      } else {
        sources[input.key()] = tf::constant(array(input.value()));
      }
    }
    unroll(record.at("function"), record.at("attrs").value("time_major", false));
    this->load_variables(record.at("weights"));
    for (const auto& variable : tf::trainable_variables<T>()) sources[variable.op().name()] = variable;

    if (outputs.size() != record.at("outputs").size()) throw Failure("the outputs differ in number");
    Tensor total = tf::constant<T>(0);
    for (const auto& [name, output] : outputs) {
      this->expect(name, output, record.at("outputs").at(name));
      total = total + tf::reduce_sum(output * array(record.at("upstream").at(name)));
    }
    State wanted;
    for (const auto& entry : record.at("gradients").items()) wanted.push_back(sources.at(entry.key()));
    const State gradients = tf::gradients(total, wanted);
    auto gradient = gradients.begin();
    for (const auto& entry : record.at("gradients").items())
      this->expect("the gradient of " + entry.key(), *gradient++, entry.value());
  }

  void unroll(const std::string& function, bool time_major) {
    const Tensor x = sources.at("x");
    const DescribedCell<T> first = make_cell<T>(record.at("cells").at(0));
    if (function == "call") {
      const auto [output, state] = first.cell(x, initial(first));
      note("", output, first, state);
    } else if (function == "static_rnn") {
      const auto [steps, state] = tf::nn::static_rnn(first.cell, tf::unstack(x), {initial(first), lengths});
      note("", tf::stack(steps), first, state);
    } else if (function == "dynamic_rnn") {
      const auto [output, state] = tf::nn::dynamic_rnn(first.cell, x, {lengths, initial(first), time_major});
      note("", output, first, state);
    } else if (function == "bidirectional_dynamic_rnn") {
      const DescribedCell<T> second = make_cell<T>(record.at("cells").at(1));
      const auto [both, states] = tf::nn::bidirectional_dynamic_rnn(
          first.cell, second.cell, x, {lengths, initial(first, "_fw"), initial(second, "_bw"), time_major});
      note("_fw", both.first, first, states.first);
      note("_bw", both.second, second, states.second);
    } else {
      throw Failure("unknown function " + function);
    }
  }

  State initial(const DescribedCell<T>& cell, const std::string& side = "") const {
    State state;
    for (const std::string& path : cell.paths) {
      const auto found = sources.find(tf::detail::concat("initial_state", side, path));
      if (found != sources.end()) state.push_back(found->second);
    }
    return state;
  }

  void note(const std::string& side, const Tensor& output, const DescribedCell<T>& cell, const State& state) {
    outputs["output" + side] = output;
    for (std::size_t i = 0; i < state.size(); ++i) outputs["state" + side + cell.paths.at(i)] = state[i];
  }

  std::map<std::string, Tensor> sources, outputs;
  tf::AnyTensor lengths;
};

}  // namespace

void check_rnn(const std::filesystem::path& data, Tally& tally) {
  for (const Json& record : read_records(data / "rnn.jsonl")) {
    const std::string id = record.at("id");
    tally.check(id + " in float", [&] { RnnTrial<float>(record).run(); });
    tally.check(id + " in double", [&] { RnnTrial<double>(record).run(); });
  }
}

}  // namespace conformance
