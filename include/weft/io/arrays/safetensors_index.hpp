#pragma once

#include <nlohmann/json.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/encoding/formats.hpp"
#include "weft/io/encoding/unicode.hpp"
#include "weft/io/file.hpp"

// The index of a model whose tensors lie in several safetensors files, such as
//
//   {"metadata": {"total_size": 24}, "weight_map": {"w": "model-00001-of-00002.safetensors", ...}}
namespace weft::detail {

/// The name of the file that has each tensor.
using ShardNames = std::map<std::string, std::string>;

/// Takes the events of nlohmann's parser, and keeps only the weight map.
class SafetensorsIndexParser {
 public:
  static ShardNames parse(std::string_view text, const io::Limits& limits) {
    // The library would take a zero byte for the end of the text.
    if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos)
      ByteReader({}, zero).refuse("the index holds a zero byte, which is not valid JSON");
    SafetensorsIndexParser parser(limits.nesting);
    nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &parser);
    if (!parser.has_map_) fail<DataLossError>("an index of safetensors must be a JSON object with a \"weight_map\"");
    return std::move(parser.shards_);
  }

  bool null() const { return skip(); }
  bool boolean(bool /*value*/) const { return skip(); }
  bool number_integer(std::int64_t /*value*/) const { return skip(); }
  bool number_unsigned(std::uint64_t /*value*/) const { return skip(); }
  bool number_float(double /*value*/, const std::string& /*text*/) const { return skip(); }
  bool binary(const nlohmann::json::binary_t& /*value*/) const { return skip(); }

  bool string(std::string& shard) {
    if (!is_in_map_ || depth_ != 2) return skip();
    // A downloaded index must not lead a reader to other files of the machine.
    if (!is_plain_name(shard) || shard.find_first_of(std::string_view("\\\0", 2)) != std::string::npos)
      fail<DataLossError>("the shard ", excerpt(shard), " must be the plain name of a file in the index's folder");
    if (!shards_.emplace(key_, std::move(shard)).second)
      fail<DataLossError>("the key ", excerpt(key_), " appears twice");
    return true;
  }

  bool key(std::string& name) {
    if (depth_ == 1) is_in_map_ = name == "weight_map";
    key_ = std::move(name);
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    const bool is_map = is_in_map_ && depth_ == 1;
    has_map_ = has_map_ || is_map;
    return (is_map || skip()) && enter();
  }
  bool start_array(std::size_t /*size*/) { return skip() && enter(); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }

  [[noreturn]] bool parse_error(std::size_t bytes_read, const std::string& token,
                                const nlohmann::json::exception& /*error*/) {
    ByteReader({}, bytes_read - 1).refuse("the index is not valid JSON near ", excerpt(token));
  }

 private:
  explicit SafetensorsIndexParser(int max_depth) : max_depth_(static_cast<std::uint64_t>(max_depth)) {}

  bool skip() const {
    if (is_in_map_) fail<DataLossError>("\"weight_map\" must be an object that gives each tensor the name of a file");
    return true;
  }

  bool enter() {
    check_limit("the depth of the JSON", ++depth_, max_depth_, "nesting");
    return true;
  }

  bool leave() {
    --depth_;
    return true;
  }

  std::uint64_t depth_ = 0, max_depth_;
  bool is_in_map_ = false, has_map_ = false;
  std::string key_;
  ShardNames shards_;
};

inline ShardNames read_safetensors_index(const std::string& path, const io::Limits& limits) {
  const std::string text = InputFile(path).read_whole(limits);
  return with_place(path, [&] { return SafetensorsIndexParser::parse(text, limits); });
}

}  // namespace weft::detail
