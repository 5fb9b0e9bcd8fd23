// Vocabularies and hashes, SequenceExamples, and streaming metrics.
#include <weft/io/npy.hpp>
#include <weft/io/parse_example.hpp>
#include <weft/io/tfrecord.hpp>
#include <weft/lookup.hpp>

#include <cstdint>
#include <limits>

#include "harness.hpp"

namespace conformance::features {

using Longs = std::vector<std::int64_t>;

void require_ids(const xt::xarray<std::int64_t>& got, const Json& expected, const std::string& key) {
  const auto want = expected.at(key).get<Longs>();
  if (got.size() != want.size()) throw Failure("the number of " + key + " differs");
  for (std::size_t i = 0; i < want.size(); ++i) {
    if (got(i) != want[i]) throw Failure(tf::detail::concat(key, "[", i, "] is ", got(i), ", not ", want[i]));
  }
}

void check_vocabulary(const std::filesystem::path& path, const Json& expected) {
  conformance::Trial<float> trial(expected);
  const auto buckets = expected.at("num_oov_buckets").get<std::int64_t>();
  const auto words = tf::lookup::index_table_from_file(path.string(), {.num_oov_buckets = buckets});
  const auto asked = tf::constant(expected.at("words").get<std::vector<std::string>>());
  require_ids(trial.session.run(words.lookup(asked)), expected, "word_ids");

  const auto numbers = expected.at("numbers").get<Longs>();
  const Longs known(numbers.begin(), numbers.begin() + 3);
  require_ids(tf::lookup::index_table_from_tensor(known, {.num_oov_buckets = buckets}).lookup(numbers), expected,
              "number_ids");

  const std::string text = from_hex(expected.at("text").get<std::string>());
  std::vector<std::string> prefixes;
  for (std::size_t length = 0; length <= text.size(); ++length) prefixes.push_back(text.substr(0, length));
  const auto hashes = tf::string_to_hash_bucket_fast(tf::constant(prefixes), std::numeric_limits<std::int64_t>::max());
  require_ids(trial.session.run(hashes), expected, "prefix_buckets");
}

void check_sequences(const std::filesystem::path& path, const Json& expected) {
  std::vector<std::string> records;
  tf::io::TFRecordReader reader(path.string());
  while (const auto record = reader.read()) {
    if (tf::io::SequenceExample::parse(*record).serialize() != *record) throw Failure("weft writes other bytes");
    records.push_back(*record);
  }
  const auto [label, frames, ids] =
      tf::io::parse_sequence_example(records, tf::io::FixedLenFeature<std::int64_t>{"label"},
                                     tf::io::FixedLenSequenceFeature<float>{"frames", {2}, true},
                                     tf::io::VarLenSequenceFeature<std::int64_t>{"ids", -1000});
  const auto expect = [&](const std::string& key, const auto& got) {
    require_near(key, {{}, got.shape(), {got.data(), got.data() + got.size()}}, Value::parse(expected.at(key)), 0);
  };
  expect("label", label);
  expect("frames", std::get<0>(frames));
  expect("steps", std::get<1>(frames));
  expect("ids", std::get<0>(ids));
}

void check_metrics(const std::filesystem::path& path, const Json& expected) {
  namespace metrics = tf::metrics;
  conformance::Trial<float> trial(expected);
  const xt::xarray<float> batches = tf::io::read_npy<float>(path.string());
  const auto step = tf::placeholder<int>(tf::Shape{});
  const tf::Tensor<float> batch = tf::gather(tf::constant(batches), step);
  const tf::Tensor<float> y = tf::gather(batch, 0), p = tf::gather(batch, 1), w = tf::gather(batch, 2);
  std::map<std::string, metrics::Metric> all{
      {"auc", metrics::auc(y, p, {.weights = w})},
      {"precision", metrics::precision(y, p, {.weights = w})},
      {"recall", metrics::recall(y, p, {.weights = w})},
      {"precision above 0.3", metrics::precision(y, p, {.weights = w, .threshold = 0.3})},
      {"recall above 0.3", metrics::recall(y, p, {.weights = w, .threshold = 0.3})},
      {"mean_absolute_error", metrics::mean_absolute_error(y, p, {.weights = w})},
      {"mean_squared_error", metrics::mean_squared_error(y, p, {.weights = w})},
      {"root_mean_squared_error", metrics::root_mean_squared_error(y, p, {.weights = w})}};
  using enum metrics::Summation;
  for (const auto& [name, method] : {std::pair{"trapezoidal", trapezoidal},
                                     {"careful_interpolation", careful_interpolation},
                                     {"minoring", minoring},
                                     {"majoring", majoring}}) {
    all.emplace(std::string("ROC ") + name, metrics::auc(y, p, {w, 11, metrics::Curve::roc, method}));
    all.emplace(std::string("PR ") + name, metrics::auc(y, p, {w, 11, metrics::Curve::pr, method}));
  }
  trial.session.run(tf::local_variables_initializer());
  for (const auto& entry : expected.items()) {
    const Value want = Value::parse(entry.value());
    Value got{want.dtype, want.shape, {}};
    for (int i = 0; i < want.shape[0]; ++i)
      got.elements.push_back(trial.session.run(all.at(entry.key()).update_op, {{step, i}})());
    require_near(entry.key(), got, want, 1e-5);
    if (trial.session.run(all.at(entry.key()).value)() != got.elements.back())
      throw Failure("the value of " + entry.key() + " is not its last update");
  }
}

const FileCheck vocabulary("vocabulary\\.txt", &check_vocabulary);
const FileCheck sequences("sequence_examples", &check_sequences);
const FileCheck predictions("predictions\\.npy", &check_metrics);

}  // namespace conformance::features
