// Optimizers, schedules, moving averages and batch normalization.
#include "harness.hpp"

namespace conformance {
namespace {

template <class T> tf::Operation minimize(const std::string& op, const Json& attrs, const tf::Tensor<T>& loss) {
  using namespace tf::train;
  const auto number = [&](const char* name) { return attrs.at(name).get<double>(); };
  require_known(attrs, {"learning_rate", "momentum", "use_nesterov", "initial_accumulator_value", "decay", "epsilon",
                        "centered", "rho", "beta1", "beta2"});
  const double rate = number("learning_rate");
  if (op == "GradientDescentOptimizer") return GradientDescentOptimizer(rate).minimize(loss);
  if (op == "MomentumOptimizer")
    return MomentumOptimizer(rate, number("momentum"), {attrs.value("use_nesterov", false)}).minimize(loss);
  if (op == "AdagradOptimizer") return AdagradOptimizer(rate, {number("initial_accumulator_value")}).minimize(loss);
  if (op == "AdadeltaOptimizer") return AdadeltaOptimizer(rate, {number("rho"), number("epsilon")}).minimize(loss);
  if (op == "AdamOptimizer")
    return AdamOptimizer(rate, {number("beta1"), number("beta2"), number("epsilon")}).minimize(loss);
  if (op != "RMSPropOptimizer") throw Failure("unknown optimizer " + op);
  const RMSPropOptions options{number("decay"), number("momentum"), number("epsilon"), attrs.value("centered", false)};
  return RMSPropOptimizer(rate, options).minimize(loss);
}

template <class T> tf::Scalar<T> schedule(const std::string& op, const Json& attrs, const tf::AnyTensor& step) {
  using namespace tf::train;
  require_known(attrs, {"learning_rate", "decay_steps", "decay_rate", "staircase", "boundaries", "values",
                        "end_learning_rate", "power", "cycle", "alpha"});
  if (op == "piecewise_constant")
    return piecewise_constant(step, attrs.at("boundaries").get<Dims>(), attrs.at("values").get<std::vector<T>>());
  const T rate = attrs.at("learning_rate").get<T>();
  const auto steps = attrs.at("decay_steps").get<std::int64_t>();
  if (op == "exponential_decay")
    return exponential_decay(rate, step, steps, attrs.at("decay_rate").get<double>(),
                             {attrs.value("staircase", false)});
  if (op == "cosine_decay") return cosine_decay(rate, step, steps, {attrs.value("alpha", 0.0)});
  if (op != "polynomial_decay") throw Failure("unknown schedule " + op);
  return polynomial_decay(
      rate, step, steps,
      {attrs.at("end_learning_rate").get<double>(), attrs.value("power", 1.0), attrs.value("cycle", false)});
}

template <class T> struct TrainingTrial : Trial<T> {
  using Trial<T>::Trial, Trial<T>::record, Trial<T>::session, Trial<T>::array, Trial<T>::expect;
  using Tensor = tf::Tensor<T>;

  void run() {
    const std::string kind = record.at("kind");
    if (kind == "optimizer" || kind == "adjustable_clipping") return check_optimizer(kind == "adjustable_clipping");
    if (kind == "schedule") return check_schedule();
    if (kind == "moving_average") return check_average();
    if (kind != "batch_normalization") throw Failure("unknown kind " + kind);
    check_batch_normalization();
  }

  void check_optimizer(bool clips) {
    if (record.at("loss") != "reduce_mean(square(tanh(matmul(x, w) + b) - y))") throw Failure("unknown loss");
    const tf::Variable w(array(record.at("initial").at("w")), {.name = "w"});
    const tf::Variable b(array(record.at("initial").at("b")), {.name = "b"});
    const Tensor guess = tf::tanh(tf::matmul(tf::constant(array(record.at("inputs").at("x"))), w) + b);
    const Tensor loss = tf::reduce_mean(tf::square(guess - array(record.at("inputs").at("y"))));
    std::map<std::string, tf::AnyTensor> before{{"loss", loss}};
    const tf::Operation train = clips ? clipped_step(loss, before) : minimize(record.at("op"), attrs, loss);
    session.run(tf::global_variables_initializer());
    for (const Json& step : record.at("steps")) {
      for (const auto& [name, tensor] : before) expect(name, tensor, step.at(name));
      session.run(train);
      this->expect_variables(step.at("variables"));
    }
    check_final();
  }

  tf::Operation clipped_step(const Tensor& loss, std::map<std::string, tf::AnyTensor>& watched) {
    const auto step = tf::train::get_or_create_global_step();
    const tf::Scalar<T> rate = schedule<T>("exponential_decay", attrs.at("exponential_decay"), step);
    const Tensor bound = attrs.at("theta").get<double>() / rate;
    tf::train::MomentumOptimizer optimizer(rate, attrs.at("momentum").get<double>());
    auto pairs = optimizer.compute_gradients(loss);
    Tensor clipped = tf::constant<T>(0);
    for (auto& [gradient, variable] : pairs) {
      clipped = clipped + tf::reduce_sum(tf::cast<T>(tf::abs(gradient) > bound));
      gradient = tf::clip_by_value(gradient, -bound, bound);
    }
    watched.insert({{"learning_rate", rate}, {"clipped_elements", clipped}});
    return optimizer.apply_gradients(pairs, {.global_step = step});
  }

  void check_schedule() {
    std::vector<Tensor> rates;
    for (const Json& step : record.at("global_steps"))
      rates.push_back(schedule<T>(record.at("op"), attrs, tf::constant(step.get<std::int64_t>())));
    expect("the rates", tf::stack(rates), record.at("rates"));
  }

  void check_average() {
    require_known(attrs, {"decay", "zero_debias"});
    const double decay = attrs.at("decay");
    const tf::Variable variable(array(record.at("initial")), {.name = "v"});
    const Tensor value = tf::placeholder<T>(variable.shape());
    const auto count = tf::placeholder<std::int64_t>(tf::Shape{});
    const bool is_shadowed = record.at("op") == "ExponentialMovingAverage";
    Tensor average = variable;
    tf::Operation update;
    if (is_shadowed) {
      const Tensor source = record.at("source") == "tensor" ? tf::identity(variable, "t") : Tensor(variable);
      const bool is_counted = record.at("steps").at(0).contains("num_updates");
      tf::train::ExponentialMovingAverage averages(
          decay, {is_counted ? tf::AnyTensor(count) : tf::AnyTensor(), attrs.value("zero_debias", false)});
      update = averages.apply(std::vector{source});
      average = averages.average(source);
    } else {
      update = tf::train::assign_moving_average(variable, value, decay, {attrs.value("zero_debias", true)});
    }
    session.run(tf::global_variables_initializer());
    for (const Json& step : record.at("steps")) {
      if (is_shadowed) variable.load(array(step.at("value")), session);
      session.run(update, {{value, array(step.at("value"))}, {count, step.value("num_updates", 0)}});
      expect("the average", average, step.at("average"));
    }
    check_final();
  }

  void check_batch_normalization() {
    require_known(attrs, {"momentum", "epsilon", "fused"});
    const tf::Shape shape = Value::parse(record.at("steps").at(0).at("x")).shape;
    const Tensor x = tf::placeholder<T>(shape.with(0, tf::None), "x");
    const Tensor upstream = tf::placeholder<T>(shape);
    tf::layers::BatchNormOptions options{.momentum = attrs.at("momentum"),
                                         .epsilon = attrs.at("epsilon"),
                                         .training = true,
                                         .name = "bn",
                                         .fused = attrs.value("fused", true)};
    const Tensor training = tf::layers::batch_normalization(x, options);
    options.training = false;
    options.reuse = tf::Reuse::yes;
    const Tensor inference = tf::layers::batch_normalization(x, options);
    this->load_variables(record.at("initial"));
    for (const Json& step : record.at("steps")) {
      const tf::Feeds feeds{{x, array(step.at("x"))}, {upstream, array(step.at("upstream"))}};
      expect("the training output", training, step.at("training_output"), feeds);
      for (const auto& want : step.at("gradients").items()) {
        const std::vector<Tensor> source{this->graph.template get_tensor_by_name<T>(want.key() + ":0")};
        expect("the gradient of " + want.key(), tf::gradients(training, source, {.grad_ys = {upstream}})[0],
               want.value(), feeds);
      }
      session.run(tf::get_collection<tf::Operation>(tf::GraphKeys::update_ops), feeds);
      this->expect_variables(step.at("variables"));
      expect("the inference output", inference, step.at("inference_output"), feeds);
    }
  }

  void check_final() {
    this->expect_names(record.at("final"));
    this->expect_variables(record.at("final"));
  }

  const Json& attrs = record.at("attrs");
};

}  // namespace

void check_training(const std::filesystem::path& data, Tally& tally) {
  for (const Json& record : read_records(data / "training.jsonl")) {
    const std::string id = record.at("id");
    tally.check(id + " in float", [&] { TrainingTrial<float>(record).run(); });
    tally.check(id + " in double", [&] { TrainingTrial<double>(record).run(); });
  }
}

}  // namespace conformance
