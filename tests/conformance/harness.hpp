// What the files of the conformance program share. Each file teaches it a family of ops:
//
//   template <class T> void add_image_ops(Ops& ops) {
//     ops.add("depth_to_space", [](Case& c) { return tf::nn::depth_to_space(c.input<T>(0), c.attr<int>("block_size"));
//     });
//   }
//   const Family image_family(&add_image_ops<float>, &add_image_ops<double>);
#pragma once

#include <nlohmann/json.hpp>
#include <weft/weft.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../support/compare.hpp"
#include "../support/device.hpp"

namespace conformance {

namespace tf = weft;
using Json = nlohmann::json;
using Dims = std::vector<tf::Dim>;
using Outputs = std::vector<tf::AnyTensor>;

/// A case that fails. It is no `weft::Error`, so it never passes for a rejection.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The dtype that TensorFlow calls `name`.
tf::DType dtype_named(const std::string& name);

/// The arguments of one call. A case fails unless each of its attributes is read.
class Case {
 public:
  Case(const Json& record, std::vector<tf::AnyTensor> inputs) : record_(record), inputs_(std::move(inputs)) {}

  std::size_t size() const { return inputs_.size(); }
  /// Inputs that the data holds as float64 have the floating dtype under test.
  tf::DType dtype(std::size_t i) const { return inputs_.at(i).dtype(); }

  /// Throws weft's own error if the input has another dtype.
  template <class T> tf::Tensor<T> input(std::size_t i) const { return inputs_.at(i).as<T>(); }

  template <class T> std::vector<tf::Tensor<T>> inputs() const {
    std::vector<tf::Tensor<T>> all;
    all.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) all.push_back(input<T>(i));
    return all;
  }

  /// An input whose shape the graph knows in every pass, for an op that needs it at build time.
  template <class T> tf::Tensor<T> shaped_input(std::size_t i) const {
    inputs_.at(i).set_shape(record_.at("inputs").at(i).at("shape").get<Dims>());
    return input<T>(i);
  }

  /// Calls `build` with an input of either integer dtype that can index.
  template <class Build> tf::AnyTensor with_indices(std::size_t i, const Build& build) const {
    if (dtype(i) == tf::DType::int32) return build(input<std::int32_t>(i));
    return build(input<std::int64_t>(i));
  }

  bool has(const std::string& name) const { return record_.at("attrs").contains(name); }

  const Json& json(const std::string& name) {
    read_.insert(name);
    return record_.at("attrs").at(name);
  }
  template <class V> V attr(const std::string& name) { return json(name).get<V>(); }
  template <class V> V attr(const std::string& name, V fallback) { return has(name) ? attr<V>(name) : fallback; }

  /// An attribute that is one axis or a list of them.
  tf::Axes axes(const std::string& name, const tf::Axes& fallback = tf::Axes::all()) {
    if (!has(name)) return fallback;
    return json(name).is_array() ? tf::Axes(attr<Dims>(name)) : tf::Axes(attr<tf::Dim>(name));
  }

  void require_attributes_read() const {
    for (const auto& attribute : record_.at("attrs").items()) {
      if (!read_.contains(attribute.key())) throw Failure("unknown attribute " + attribute.key());
    }
  }

 private:
  const Json& record_;
  std::vector<tf::AnyTensor> inputs_;
  std::set<std::string> read_;
};

/// The ops under test for one floating dtype, by TensorFlow's names.
struct Ops {
  /// `build` takes a `Case&` and gives a tensor or a vector of tensors.
  template <class Build> void add(const std::string& op, Build build) {
    builders[op] = [build](Case& c) -> Outputs {
      const auto result = build(c);
      if constexpr (requires { result.begin(); }) {
        return {result.begin(), result.end()};
      } else {
        return {tf::AnyTensor(result)};
      }
    };
  }

  std::map<std::string, std::function<Outputs(Case&)>> builders;
  /// Where TensorFlow is known to be wrong: an edit that puts the right answer into each of an op's records.
  std::map<std::string, std::function<void(Json&)>> corrections;
};

/// A global of this type registers a file's ops.
struct Family {
  Family(void (*add_float_ops)(Ops&), void (*add_double_ops)(Ops&)) noexcept {
    add_float_ops(ops(tf::DType::float32));
    add_double_ops(ops(tf::DType::float64));
  }

  static Ops& ops(tf::DType real) {
    static std::map<tf::DType, Ops> all;
    return all[real];
  }
};

/// Counts the checks, and prints those that fail.
struct Tally {
  void check(const std::string& name, const std::function<void()>& body);
  int passed = 0, failed = 0;
};

/// A tensor of the data, or a fetched one. A double holds every value that the data has.
struct Value {
  static Value parse(const Json& tensor);

  tf::DType dtype{};
  tf::Shape shape;
  std::vector<double> elements;
};

/// The records of a JSON Lines file.
std::vector<Json> read_records(const std::filesystem::path& file);

/// Fails unless the shapes are equal and the elements within tolerance.
void require_near(const std::string& what, const Value& got, const Value& want, test::Tolerance tolerance);

/// Checks every case under `data`/ops.
void check_ops(const std::filesystem::path& data, Tally& tally);

/// Checks every case of `data`/training.jsonl, and of `data`/rnn.jsonl.
void check_training(const std::filesystem::path& data, Tally& tally);
void check_rnn(const std::filesystem::path& data, Tally& tally);

template <class T> xt::xarray<T> to_array(const Value& value) {
  auto array = xt::xarray<T>::from_shape(std::vector<std::size_t>(value.shape.begin(), value.shape.end()));
  for (std::size_t i = 0; i < array.size(); ++i) array.flat(i) = static_cast<T>(value.elements[i]);
  return array;
}

/// A graph and a session for one record, in float or double.
template <class T> struct Trial {
  /// Steps let rounding add up, for which the data allows more.
  explicit Trial(const Json& its_record)
      : record(its_record),
        tolerance(std::is_same_v<T, float>       ? 1e-4
                  : record.contains("precision") ? 1e-5
                                                 : 1e-9) {}

  static xt::xarray<T> array(const Json& tensor) { return to_array<T>(Value::parse(tensor)); }

  void expect(const std::string& what, const tf::AnyTensor& tensor, const Json& want, const tf::Feeds& feeds = {}) {
    const bool is_real = tensor.dtype() == tf::dtype_of<T>;
    const xt::xarray<T> got = session.run(is_real ? tensor.as<T>() : tf::cast<T>(tensor.as<std::int64_t>()), feeds);
    require_near(what, {tensor.dtype(), got.shape(), {got.data(), got.data() + got.size()}}, Value::parse(want),
                 test::cancelling(tolerance));
  }

  /// Fails unless the graph's variables are exactly the named ones.
  void expect_names(const Json& named) const {
    for (const tf::AnyVariable& variable : tf::global_variables()) {
      if (!named.contains(variable.op().name())) throw Failure("TensorFlow has no variable " + variable.op().name());
    }
    if (tf::global_variables().size() != named.size()) throw Failure("some of TensorFlow's variables are missing");
  }

  void expect_variables(const Json& named) {
    for (const auto& entry : named.items())
      expect(entry.key(), graph.get_tensor_by_name(entry.key() + ":0"), entry.value());
  }

  void load_variables(const Json& named) {
    expect_names(named);
    for (const auto& variable : tf::global_variables<T>())
      variable.load(array(named.at(variable.op().name())), session);
  }

  const Json& record;
  double tolerance;
  tf::Graph graph;
  decltype(graph.as_default()) as_default = graph.as_default();
  tf::Session session{graph, test::on_test_device()};
};

/// Throws if `attrs` has a key that is not `known`.
void require_known(const Json& attrs, const std::set<std::string>& known);

/// A global of this type says how to check the entries of files/expected.json whose names match a pattern. `check`
/// gets the file or folder and what TensorFlow read from it, and throws if weft reads anything else.
struct FileCheck {
  using Check = void (*)(const std::filesystem::path& path, const Json& expected);
  FileCheck(const char* pattern, Check check) noexcept { all().emplace_back(pattern, check); }

  static std::vector<std::pair<std::string, Check>>& all() {
    static std::vector<std::pair<std::string, Check>> checks;
    return checks;
  }
};

/// Checks every file under `data`/files.
void check_files(const std::filesystem::path& data, Tally& tally);

/// The bytes that hexadecimal text stands for.
std::string from_hex(const std::string& text);

}  // namespace conformance
