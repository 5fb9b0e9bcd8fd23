// TensorFlow's checkpoints and record files.
#include <weft/io/checkpoint_reader.hpp>
#include <weft/io/example.hpp>
#include <weft/io/tfrecord.hpp>

#include "harness.hpp"

namespace conformance::saved {

void require(bool condition, const std::string& what) {
  if (!condition) throw Failure(what + " differs");
}

template <class T, class Convert> std::vector<T> listed(const Json& values, const Convert& convert) {
  std::vector<T> result;
  for (const Json& value : values) result.push_back(convert(value.get<std::string>()));
  return result;
}

void check_tensor(const std::string& name, const tf::io::AnyArray& got, const Json& want) {
  require(tf::to_string(got.dtype()) == want.at("dtype").get<std::string>(), "the dtype of " + name);
  require(got.shape() == tf::Shape(want.at("shape").get<Dims>()), "the shape of " + name);
  tf::io::AnyArray flat = got;
  flat.reshape({got.size()});
  const Json& values = want.at("values");
  if (got.dtype() == tf::DType::string) return require(flat == listed<std::string>(values, from_hex), name);
  if (got.dtype() == tf::DType::int64) return require(flat == values.get<std::vector<std::int64_t>>(), name);
  Value wanted = Value::parse(want);
  if (got.dtype() == tf::DType::float32) {
    for (double& element : wanted.elements) element = static_cast<float>(element);
  }
  const xt::xarray<double> elements = got.as<double>();
  require_near(name, {got.dtype(), got.shape(), {elements.data(), elements.data() + elements.size()}}, wanted,
               got.dtype() == tf::DType::float64 ? 1e-9 : 0);
}

void check_checkpoint(const std::filesystem::path& folder, const Json& expected) {
  const auto inside = [&](const std::string& name) { return folder.string() + '/' + name; };
  require(tf::train::latest_checkpoint(folder) == inside(expected.at("latest").get<std::string>()), "the latest");
  const auto all = tf::train::get_checkpoint_state(folder).value().all_model_checkpoint_paths;
  require(all == listed<std::string>(expected.at("all"), inside), "the list of checkpoints");
  const tf::train::CheckpointReader reader = tf::train::load_checkpoint(folder);
  require(reader.get_variable_to_shape_map().size() == expected.at("tensors").size(), "the number of tensors");
  for (const auto& entry : expected.at("tensors").items()) {
    check_tensor(entry.key(), reader.get_tensor(entry.key()), entry.value());
  }
}

tf::io::Example example_of(const Json& features) {
  tf::io::Example example;
  for (const auto& entry : features.items()) {
    const std::string kind = entry.value().begin().key();
    const Json& values = entry.value().front();
    if (kind == "bytes_list") example.set_bytes(entry.key(), listed<std::string>(values, from_hex));
    if (kind == "float_list") example.set_floats(entry.key(), values.get<std::vector<float>>());
    if (kind == "int64_list") example.set_int64s(entry.key(), values.get<std::vector<std::int64_t>>());
  }
  return example;
}

void check_records(const std::filesystem::path& path, const Json& expected) {
  using enum tf::io::Compression;
  const auto kind = expected.at("compression").get<std::string>();
  tf::io::TFRecordReader reader(path, {.compression = kind == "GZIP" ? gzip : kind == "ZLIB" ? zlib : none});
  for (std::size_t i = 0; i < expected.at("examples").size(); ++i) {
    const std::string record = reader.read().value(), name = "record " + std::to_string(i);
    const tf::io::Example wanted = example_of(expected.at("examples").at(i));
    require(record.size() == expected.at("record_lengths").at(i).get<std::size_t>(), "the length of " + name);
    require(tf::io::Example::parse(record) == wanted, name);
    require(wanted.serialize() == record, "the serialized form of " + name);
  }
  require(!reader.read(), "the number of records");
}

const FileCheck checkpoints("checkpoint_", &check_checkpoint);
const FileCheck records(".*\\.tfrecords", &check_records);

}  // namespace conformance::saved
