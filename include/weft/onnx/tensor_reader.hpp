#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weft/graph/constant.hpp"
#include "weft/io/arrays/stored_tensor.hpp"
#include "weft/io/encoding/decimal.hpp"
#include "weft/io/encoding/formats.hpp"
#include "weft/onnx/message.hpp"
#include "weft/system/folder.hpp"

namespace weft::detail::onnx {

/// Turns a model's tensors into constants, each once. Their bytes go from the file straight into the constant.
class TensorReader {
 public:
  TensorReader(const std::string& model_path, io::Limits& left) : path_(model_path), left_(left) {}

  struct Loaded {
    OpPtr constant;
    /// The file's type, of which the constant's dtype may be a wider one.
    const StoredType* type;
  };

  const Loaded& load(const TensorProto& tensor) {
    if (const auto found = loaded_.find(&tensor); found != loaded_.end()) return found->second;
    return loaded_[&tensor] = with_place(concat("tensor '", tensor.name, "'"), [&] {
             return tensor.is_sparse ? sparse(tensor.message) : dense(tensor.message);
           });
  }

 private:
  /// Where the elements of a tensor are, of the three places that ONNX allows.
  struct Fields {
    explicit Fields(const WireFile& message) {
      for (const FileField& field : message) {
        if (field.number == 1) field.read().append_to(sizes);
        if (field.number == 2) code = field.read().integer();
        if (field.number == 3) fail<UnimplementedError>("weft reads no tensors in segments");
        if (field.number == 9) raw = field;
        if (field.number == 13) external.insert(string_entry(field.message()));
        if (field.number == 14) is_external = field.read().integer() == 1;
        if (field.number == 4 || field.number == 5 || field.number == 6 || field.number == 7 || field.number >= 10)
          listed_bytes += field.size + 1;
      }
    }

    std::vector<Dim> sizes;
    std::int64_t code = 0;
    std::optional<FileField> raw;
    std::map<std::string, std::string> external;
    bool is_external = false;
    /// A bound on the number of listed elements.
    std::uint64_t listed_bytes = 0;
  };

  static Shape checked_shape(const std::vector<Dim>& sizes) {
    if (sizes.size() > max_rank) fail<UnimplementedError>("it has more than ", max_rank, " axes");
    if (std::any_of(sizes.begin(), sizes.end(), [](Dim size) { return size < 0; }))
      fail<DataLossError>("no tensor can have the shape (", comma_separated(sizes), ")");
    return sizes;
  }

  static const Const& constant_of(const Loaded& loaded) { return static_cast<const Const&>(*loaded.constant); }

  static Loaded allocate(const StoredType& type, const Shape& shape) {
    return {make_op<Const>(type.dtype.value_or(DType::variant), shape), &type};
  }

  Loaded dense(const WireFile& message) {
    const Fields fields(message);
    const StoredType& type = stored_type(fields.code);
    const Shape shape = checked_shape(fields.sizes);
    if (type.dtype == DType::string || (!fields.is_external && !fields.raw)) {
      if (count_of(shape) > fields.listed_bytes) fail<DataLossError>("it lacks the values for its shape ", shape);
      take_memory("a tensor", count_of(shape) * (type.dtype == DType::string ? sizeof(std::string) : 0), left_);
      return listed(message, type, shape);
    }
    if (fields.is_external) return external(fields.external, type, shape);
    return raw(message.file(), fields.raw->offset, fields.raw->size, type, shape);
  }

  static Loaded raw(const InputFile& file, std::uint64_t offset, std::uint64_t size, const StoredType& type,
                    const Shape& shape) {
    const StoredTensor stored{.type = &type, .shape = shape, .offset = offset, .size = size};
    stored.require_in(file);
    Loaded loaded = allocate(type, shape);
    stored.read_into(file, constant_of(loaded).data<std::byte>());
    return loaded;
  }

  /// Small integers and the bits of small floats are all listed as int32, whose low bytes are the element.
  static Loaded listed(const WireFile& message, const StoredType& type, const Shape& shape) {
    std::vector<std::string> strings;
    std::vector<float> floats;
    std::vector<double> doubles;
    std::vector<std::int64_t> integers;
    for (const FileField& field : message) {
      if (field.number == 4) field.read().append_to(floats);
      if (field.number == 5 || field.number == 7 || field.number == 11) field.read().append_to(integers);
      if (field.number == 6) strings.emplace_back(field.read().bytes());
      if (field.number == 10) field.read().append_to(doubles);
    }
    std::string low_bytes;
    for (const std::int64_t& value : integers) low_bytes += view_of(std::span(&value, 1)).substr(0, type.bytes);
    const std::string_view bytes = type.name == "float32"   ? view_of(std::span(floats))
                                   : type.name == "float64" ? view_of(std::span(doubles))
                                                            : low_bytes;
    const std::size_t count = type.dtype == DType::string ? strings.size() : bytes.size() / type.bytes;
    if (count != count_of(shape)) fail<DataLossError>("it has ", count, " values for the shape ", shape);
    Loaded loaded = allocate(type, shape);
    if (type.dtype == DType::string) {
      std::move(strings.begin(), strings.end(), constant_of(loaded).make_strings());
    } else {
      type.decode(bytes, constant_of(loaded).data<std::byte>());
    }
    return loaded;
  }

  Loaded external(const std::map<std::string, std::string>& entries, const StoredType& type, const Shape& shape) {
    const auto number = [&](const char* key, std::uint64_t value) {
      if (!entries.contains(key)) return value;
      const std::string& text = entries.at(key);
      const auto parsed = parse_decimal<std::uint64_t>(text);
      if (!parsed) fail<DataLossError>("its external data has the ", key, " ", excerpt(text));
      return *parsed;
    };
    if (!entries.contains("location")) fail<DataLossError>("its external data has no location");
    const InputFile file(external_path(entries.at("location")));
    const std::uint64_t size = number("length", count_of(shape) * type.bytes);
    // Tensors may overlap in a file, so only its own size is free of the limit.
    if (external_files_.insert(file.path()).second)
      left_.decompressed_bytes += std::min(file.size(), UINT64_MAX - left_.decompressed_bytes);
    if (const std::string start = file.first_bytes(); start.starts_with(git_lfs_signature))
      fail<DataLossError>(file.path(), ": ", not_a("a file of weights", start));
    take_memory("a tensor", std::min(size, file.size()), left_);
    return raw(file, number("offset", 0), size, type, shape);
  }

  /// A model must not be able to show its user's other files. Caches such as Hugging Face's make the model and its data
  /// links into one other folder, so the folder of the model's own target counts too.
  std::string external_path(const std::string& location) const {
    namespace fs = std::filesystem;
    const std::string folder = folder_of(absolute_path(path_));
    const auto is_within = [](const fs::path& path, const fs::path& root) {
      return std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first == root.end();
    };
    const fs::path relative = system_path(location).lexically_normal();
    if (location.find('\0') == std::string::npos && !relative.has_root_path() && !is_within(relative, "..")) {
      std::string real = real_path(join_path(folder, path_text(relative)));
      if (is_within(system_path(real), system_path(real_path(folder))) ||
          folder_of(real) == folder_of(real_path(path_))) {
        if (is_other_than_file(real)) fail("its external data ", excerpt(location), " is not a file");
        return real;
      }
    }
    fail<PermissionDeniedError>("its external data ", excerpt(location), " is outside the model's folder");
  }

  Loaded sparse(const WireFile& message) {
    Loaded values{}, indices{};
    std::vector<Dim> sizes;
    for (const FileField& field : message) {
      if (field.number == 1) values = dense(field.message());
      if (field.number == 2) indices = dense(field.message());
      if (field.number == 3) field.read().append_to(sizes);
    }
    if (!values.constant || !indices.constant || indices.type->name != "int64" || values.type->name == "string")
      fail<DataLossError>("a sparse tensor needs numbers, and indices of int64");
    const Shape shape = checked_shape(sizes);
    const std::size_t item = size_of(values.constant->dtypes[0]), count = count_of(values.constant->infer({})[0]);
    const Shape listed_as = indices.constant->infer({})[0];
    // The indices are positions in the flat tensor, or rows of coordinates.
    const Shape bounds = listed_as.rank() == 2 ? shape : Shape{shape.num_elements()};
    if (count_of(listed_as) != count * bounds.rank())
      fail<DataLossError>("it has ", count, " values, but indices of shape ", listed_as);
    take_memory("a sparse tensor", count_of(shape) * item, left_);
    Loaded whole = allocate(*values.type, shape);
    std::byte* const out = constant_of(whole).data<std::byte>();
    std::fill_n(out, count_of(shape) * item, std::byte{});
    const std::int64_t* index = constant_of(indices).data<std::int64_t>();
    for (std::size_t i = 0; i < count; ++i) {
      Dim position = 0;
      for (const Dim size : bounds) {
        if (*index < 0 || *index >= size) fail<DataLossError>("the index ", *index, " is outside its shape ", shape);
        position = position * size + *index++;
      }
      copy_bytes(out + position * item, constant_of(values).data<std::byte>() + i * item, item);
    }
    return whole;
  }

  std::string path_;
  io::Limits& left_;
  std::map<const TensorProto*, Loaded> loaded_;
  std::set<std::string> external_files_;
};

}  // namespace weft::detail::onnx
