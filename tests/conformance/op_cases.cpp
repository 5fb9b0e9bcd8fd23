// Runs the records of ops/*.jsonl: values, gradients, Hessian-vector products and rejections.
#include <algorithm>
#include <cstdint>
#include <tuple>

#include "harness.hpp"

namespace conformance {
namespace {

using tf::detail::concat;
using tf::detail::is_floating;
using tf::detail::visit_dtype;

/// How much the graph is told of the inputs' shapes. The answers must not depend on it.
enum class Known : std::uint8_t { shapes, ranks, nothing };

/// One record in a graph of its own, with `T` for its float64 tensors.
template <class T> class Trial {
 public:
  Trial(const Json& record, Known known) : record_(record) {
    for (const Json& input : record.at("inputs")) {
      const Value value = Value::parse(input);
      const tf::Shape shape =
          known == Known::shapes ? value.shape : tf::Shape::unknown(known == Known::ranks ? value.shape.rank() : -1);
      visit_dtype(value.dtype == tf::DType::float64 ? tf::dtype_of<T> : value.dtype, [&]<class U>(U /*zero*/) {
        const tf::Tensor<U> x = tf::placeholder<U>(shape);
        inputs_.emplace_back(x);
        feeds_.emplace_back(x, to_array<U>(value));
      });
    }
  }

  void check(const std::function<Outputs(Case&)>& build) {
    Case call(record_, inputs_);
    if (record_.contains("error")) {
      check_rejection([&] { return build(call); });
    } else {
      check_answers(build(call));
    }
    call.require_attributes_read();
  }

 private:
  void check_rejection(const std::function<Outputs()>& build) {
    try {
      for (const tf::AnyTensor& output : build()) fetch(output);
    } catch (const tf::InvalidArgumentError&) {
      return;
    }
    throw Failure("it was not rejected");
  }

  void check_answers(const Outputs& outputs) {
    compare("outputs", outputs);
    const Json& upstream = record_.at("upstream");
    if (std::all_of(upstream.begin(), upstream.end(), [](const Json& weights) { return weights.is_null(); })) return;
    const Outputs gradients = differentiate(outputs, upstream);
    compare("gradients", gradients);
    if (record_.contains("hvp")) compare("hvp", differentiate(gradients, record_.at("vectors")));
  }

  /// For each input, the gradient of `sum(ys[i] * weights[i])`; empty if there is none.
  Outputs differentiate(const Outputs& ys, const Json& weights) const {
    std::vector<tf::Tensor<T>> targets, sources;
    tf::GradientOptions options;
    for (std::size_t i = 0; i < ys.size(); ++i) {
      if (weights.at(i).is_null()) continue;
      targets.push_back(ys[i].dtype() == tf::DType::float32 ? tf::cast<T>(ys[i].as<float>())
                                                            : tf::cast<T>(ys[i].as<double>()));
      options.grad_ys.emplace_back(tf::constant(to_array<T>(Value::parse(weights.at(i)))));
    }
    for (const tf::AnyTensor& x : inputs_) {
      if (is_floating(x.dtype())) sources.push_back(x.as<T>());
    }
    const std::vector<tf::Tensor<T>> found = tf::gradients(targets, sources, options);
    auto next = found.begin();
    Outputs gradients;
    for (const tf::AnyTensor& x : inputs_)
      gradients.push_back(is_floating(x.dtype()) ? tf::AnyTensor(*next++) : tf::AnyTensor());
    return gradients;
  }

  void compare(const std::string& key, const Outputs& tensors) {
    const Json& answers = record_.at(key);
    if (tensors.size() != answers.size()) throw Failure(concat(tensors.size(), " ", key, ", not ", answers.size()));
    const bool is_single = std::is_same_v<T, float> || record_.value("precision", "") == "float32";
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const std::string what = concat(key, "[", i, "]");
      if (bool(tensors[i]) == answers[i].is_null()) throw Failure(what + (tensors[i] ? " exists" : " is missing"));
      if (!tensors[i]) continue;
      const Value got = fetch(tensors[i]);
      const Value want = Value::parse(answers[i]);
      if (got.dtype != want.dtype && !(is_floating(want.dtype) && got.dtype == tf::dtype_of<T>)) {
        throw Failure(concat(what, " is ", to_string(got.dtype), ", not ", to_string(want.dtype)));
      }
      const double share = !is_floating(want.dtype) ? 0 : is_single ? 1e-5 : 1e-9;
      require_near(what, got, want, test::cancelling(share, key == "outputs" && has_tail() ? flushed : 1));
    }
  }

  /// Whether tiny results have digits to compare. Other ops sum, and TensorFlow's gradients lose their tails.
  bool has_tail() const {
    static const std::set<std::string> ops{"elu",     "erf",  "exp",     "expm1",    "log1p", "selu",
                                           "sigmoid", "silu", "softmax", "softplus", "tanh"};
    return ops.contains(record_.at("op").template get<std::string>());
  }

  Value fetch(const tf::AnyTensor& tensor) {
    return visit_dtype(tensor.dtype(), [&]<class U>(U /*zero*/) {
      const xt::xarray<U> array = session_.run(tensor.as<U>(), feeds_);
      return Value{tensor.dtype(), array.shape(), {array.data(), array.data() + array.size()}};
    });
  }

  static constexpr double flushed = 1e-30;  // Much smaller results may be flushed to zero.

  const Json& record_;
  tf::Graph graph_;
  decltype(graph_.as_default()) as_default_ = graph_.as_default();
  tf::Session session_{graph_, test::on_test_device(0)};
  Outputs inputs_;
  tf::Feeds feeds_;
};

template <class T> void check_record(Json record) {
  const Ops& ops = Family::ops(tf::dtype_of<T>);
  const auto op = record.at("op").get<std::string>();
  if (!ops.builders.contains(op)) throw Failure("unknown op " + op);
  if (ops.corrections.contains(op)) ops.corrections.at(op)(record);
  for (const auto& [known, context] : {std::pair{Known::shapes, ""},
                                       {Known::ranks, "with unknown sizes, "},
                                       {Known::nothing, "with unknown ranks, "}}) {
    try {
      Trial<T>(record, known).check(ops.builders.at(op));
    } catch (const std::exception& error) {
      throw Failure(concat(context, error.what()));
    }
  }
}

}  // namespace

void check_ops(const std::filesystem::path& data, Tally& tally) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(data / "ops")) {
    if (entry.path().extension() == ".jsonl") files.insert(entry.path());
  }
  for (const auto& file : files) {
    for (const Json& record : read_records(file)) {
      const std::string name = concat(record.value("id", ""), " (", record.value("note", ""), ")");
      tally.check(name + " in float", [&] { check_record<float>(record); });
      tally.check(name + " in double", [&] { check_record<double>(record); });
    }
  }
}

}  // namespace conformance
