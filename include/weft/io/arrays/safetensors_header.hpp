#pragma once

#include <nlohmann/json.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/arrays/stored_tensor.hpp"
#include "weft/io/encoding/unicode.hpp"

// The JSON at the start of a safetensors file, such as
//
//   {"__metadata__": {"format": "pt"}, "w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}
namespace weft::detail {

inline constexpr std::string_view safetensors_metadata_key = "__metadata__";

struct SafetensorsHeader {
  std::map<std::string, StoredTensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// Takes the events of nlohmann's parser. It builds no tree, which could be thirty times as large as a hostile header.
class SafetensorsHeaderParser {
 public:
  /// The header starts at `offset` in its file, and the tensors follow it.
  static SafetensorsHeader parse(std::string_view text, std::uint64_t offset, const io::Limits& limits) {
    SafetensorsHeaderParser parser(offset, offset + text.size(), limits);
    // The library would take a zero byte for the end of the text.
    if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos)
      ByteReader({}, offset + zero).refuse("the header holds a zero byte, which is not valid JSON");
    nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &parser);
    return std::move(parser.header_);
  }

  bool null() { return role() == Role::metadata || skip(); }
  bool boolean(bool /*value*/) { return skip(); }
  bool number_integer(std::int64_t /*negative*/) { return skip(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return skip(); }
  bool binary(const nlohmann::json::binary_t& /*value*/) { return skip(); }

  bool number_unsigned(std::uint64_t value) {
    if (role() != Role::count || !std::in_range<Dim>(value)) return skip();
    (path_[1].key == "shape" ? *fields_.shape : fields_.range).push_back(static_cast<Dim>(value));
    return true;
  }

  bool string(std::string& value) {
    if (role() != Role::text) return skip();
    (is_in_metadata() ? header_.metadata[path_[1].key] : fields_.dtype) = std::move(value);
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    if (role() == Role::tensor) fields_ = {};
    return enter(role() == Role::header || role() == Role::tensor || role() == Role::metadata);
  }

  bool key(std::string& name) {
    if (!path_.back().keys.insert(name).second) start_.refuse("the key ", excerpt(name), " appears twice");
    path_.back().key = std::move(name);
    return true;
  }

  bool end_object() {
    path_.pop_back();
    if (role() == Role::tensor) add_tensor();
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    if (role() == Role::counts && path_[1].key == "shape") fields_.shape.emplace();
    return enter(role() == Role::counts);
  }

  bool end_array() {
    path_.pop_back();
    return true;
  }

  [[noreturn]] bool parse_error(std::size_t bytes_read, const std::string& token,
                                const nlohmann::json::exception& /*error*/) {
    ByteReader({}, start_.offset() + bytes_read - 1).refuse("the header is not valid JSON near ", excerpt(token));
  }

 private:
  /// What the format wants of the next value. It may add fields to a tensor one day, so `unknown` ones are skipped.
  enum class Role : std::uint8_t { header, metadata, tensor, text, counts, count, unknown };

  /// An object or a list that is open.
  struct Level {
    std::string key;
    std::set<std::string> keys;
  };

  struct Fields {
    std::string dtype;
    std::optional<std::vector<Dim>> shape;
    std::vector<Dim> range;
  };

  SafetensorsHeaderParser(std::uint64_t offset, std::uint64_t data_start, const io::Limits& limits)
      : start_({}, offset), data_start_(data_start), max_depth_(limits.nesting) {}

  bool is_in_metadata() const { return path_[0].key == safetensors_metadata_key; }

  Role role() const {
    if (path_.empty()) return Role::header;
    if (path_.size() == 1) return is_in_metadata() ? Role::metadata : Role::tensor;
    if (is_in_metadata() || path_[1].key == "dtype") return Role::text;
    if (path_[1].key != "shape" && path_[1].key != "data_offsets") return Role::unknown;
    return path_.size() == 2 ? Role::counts : Role::count;
  }

  bool skip() const {
    if (role() == Role::unknown) return true;
    if (path_.empty()) start_.refuse("the header is not a JSON object");
    if (path_.size() == 1) start_.refuse(excerpt(path_[0].key), " in the header is not a JSON object");
    start_.refuse(excerpt(path_[1].key), " of ", excerpt(path_[0].key), " must be ",
                  role() == Role::text ? "a string" : "a list of whole numbers that are not negative");
  }

  bool enter(bool is_wanted) {
    if (!is_wanted) skip();
    check_limit("the depth of the JSON", path_.size() + 1, static_cast<std::uint64_t>(max_depth_), "nesting");
    path_.emplace_back();
    return true;
  }

  void add_tensor() {
    const auto& [dtype, shape, range] = fields_;
    if (dtype.empty() || !shape || range.size() != 2 || range[0] > range[1])
      start_.refuse("tensor ", excerpt(path_[0].key), " needs a dtype, a shape, and two data_offsets in order");
    header_.tensors[path_[0].key] = {.type = find_stored_type<std::string_view>(&StoredType::safetensors_name, dtype),
                                     .type_name = dtype,
                                     .shape = stored_shape(*shape, start_),
                                     .offset = data_start_ + static_cast<std::uint64_t>(range[0]),
                                     .size = static_cast<std::uint64_t>(range[1] - range[0])};
  }

  ByteReader start_;
  std::uint64_t data_start_;
  int max_depth_;
  std::vector<Level> path_;
  Fields fields_;
  SafetensorsHeader header_;
};

/// The JSON of a header whose offsets count from the first tensor, padded so that this one is aligned.
inline std::string safetensors_json(const SafetensorsHeader& header) {
  const auto checked = [](const std::string& text) {
    if (!is_utf8(text)) fail(excerpt(text), " is not UTF-8, as JSON must be");
    return text;
  };
  nlohmann::json json = nlohmann::json::object();
  for (const auto& [key, value] : header.metadata)
    json[std::string(safetensors_metadata_key)][checked(key)] = checked(value);
  for (const auto& [name, tensor] : header.tensors) {
    nlohmann::json& fields = json[checked(name)];
    fields["dtype"] = std::string(tensor.type->safetensors_name);
    fields["shape"] = std::vector<Dim>(tensor.shape.begin(), tensor.shape.end());
    fields["data_offsets"] = std::vector{tensor.offset, tensor.offset + tensor.size};
  }
  std::string text = json.dump();
  return text.append(-text.size() % 8, ' ');
}

}  // namespace weft::detail
