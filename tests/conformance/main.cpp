// Checks weft against TensorFlow's recorded answers: those in tests/reference, or in the folder that
// WEFT_REFERENCE_DIR names.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "harness.hpp"

namespace conformance {

void Tally::check(const std::string& name, const std::function<void()>& body) {
  try {
    body();
    ++passed;
  } catch (const std::exception& error) {
    std::cout << "FAILED " << name << ": " << error.what() << '\n';
    ++failed;
  }
}

tf::DType dtype_named(const std::string& name) {
  using enum tf::DType;
  for (const tf::DType dtype : {float32, float64, int32, int64, uint8, boolean}) {
    if (name == tf::to_string(dtype)) return dtype;
  }
  throw Failure("unknown dtype " + name);
}

Value Value::parse(const Json& tensor) {
  Value value{dtype_named(tensor.at("dtype").get<std::string>()), tensor.at("shape").get<Dims>(), {}};
  for (const Json& element : tensor.at("values")) {
    value.elements.push_back(element.is_string()    ? std::stod(element.get<std::string>())
                             : element.is_boolean() ? static_cast<double>(element.get<bool>())
                                                    : element.get<double>());
  }
  if (std::ssize(value.elements) != value.shape.num_elements()) throw Failure("a tensor has the wrong length");
  return value;
}

std::vector<Json> read_records(const std::filesystem::path& file) {
  std::ifstream lines(file);
  std::vector<Json> records;
  for (std::string line; std::getline(lines, line);) records.push_back(Json::parse(line));
  if (records.empty()) throw Failure("there are no cases in " + file.string());
  return records;
}

void require_near(const std::string& what, const Value& got, const Value& want, test::Tolerance tolerance) {
  using tf::detail::concat;
  if (got.shape != want.shape) throw Failure(concat(what, " has shape ", got.shape, ", not ", want.shape));
  const std::string found = test::mismatch<double>(got.elements, want.elements, tolerance);
  if (!found.empty()) throw Failure(concat("in ", what, ", ", found));
}

void require_known(const Json& attrs, const std::set<std::string>& known) {
  for (const auto& attribute : attrs.items()) {
    if (!known.contains(attribute.key())) throw Failure("unknown attribute " + attribute.key());
  }
}

std::string from_hex(const std::string& text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); i += 2)
    bytes += static_cast<char>(std::stoi(text.substr(i, 2), nullptr, 16));
  return bytes;
}

void check_files(const std::filesystem::path& data, Tally& tally) {
  const Json expected = Json::parse(std::ifstream(data / "files" / "expected.json"));
  for (const auto& entry : expected.items()) {
    bool is_known = false;
    for (const auto& [pattern, check] : FileCheck::all()) {
      if (!tf::NamePattern(pattern).match({entry.key()})[0]) continue;
      is_known = true;
      tally.check(entry.key(), [&] { check(data / "files" / entry.key(), entry.value()); });
    }
    if (!is_known) tally.check(entry.key(), [] { throw Failure("nothing reads this file"); });
  }
}

}  // namespace conformance

int main() {
  conformance::Tally tally;
  try {
    const char* named = std::getenv("WEFT_REFERENCE_DIR");
    std::filesystem::path data = named != nullptr && *named != '\0' ? named : WEFT_DEFAULT_REFERENCE_DIR;
    if (std::filesystem::is_directory(data / "data")) data /= "data";
    conformance::check_ops(data, tally);
    conformance::check_training(data, tally);
    conformance::check_rnn(data, tally);
    conformance::check_files(data, tally);
  } catch (const std::exception& error) {
    std::cout << "FAILED: " << error.what() << '\n';
    ++tally.failed;
  }
  std::cout << tally.passed << " passed, " << tally.failed << " failed\n";
  return tally.failed == 0 && tally.passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
