#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "weft/io/encoding/formats.hpp"
#include "weft/io/file.hpp"
#include "weft/system/folder.hpp"

namespace weft::detail {

enum class ModelFormat : std::uint8_t { onnx, graph_def, saved_model };

/// How to get from another kind of file to one that weft reads, if there is a way.
inline std::string_view conversion_advice(const std::filesystem::path& path, std::string_view format) {
  const bool is_archive = format.starts_with("a zip") || format.starts_with("a Python pickle");
  if (format.starts_with("an HDF5") || (is_archive && path.extension() == ".keras"))
    return "a Keras model; in Python, keras.saving.load_model(path).export(\"folder\") writes a SavedModel";
  if (is_archive && path.extension() != ".npz" && path.extension() != ".zip")
    return "a PyTorch file; in Python, load the model and call torch.onnx.export(model, (example,), \"model.onnx\")";
  if (format.starts_with("a TensorFlow Lite"))
    return "a TensorFlow Lite model; python -m tf2onnx.convert --tflite FILE --output model.onnx converts it";
  if (format.starts_with("a safetensors"))
    return "a safetensors file, which has only weights; load them into a graph of your own with io::read_safetensors";
  return format;
}

/// Tells by a file's first bytes, since all three formats are often called .pb.
inline ModelFormat model_format_of(const std::string& path) {
  const FileStatus::Kind kind = status_of(path).kind;
  if (kind == FileStatus::Kind::folder) return ModelFormat::saved_model;
  if (kind == FileStatus::Kind::stream) fail(path, ": a model cannot be read from a pipe or a device");
  const std::string start = InputFile(path).first_bytes();
  if (start.empty()) fail<DataLossError>(path, ": the file is empty");
  if (const std::string_view format = format_of(start); !format.empty())
    fail<DataLossError>(path, ": this is not ONNX, a GraphDef or a SavedModel, but ",
                        conversion_advice(system_path(path), format));
  // Each starts with its field 1: ONNX with a version of 3 or more, a SavedModel with version 1, a GraphDef with a
  // node.
  if (start.starts_with("\x08\x01\x12")) return ModelFormat::saved_model;
  return start.starts_with('\x08') || path.ends_with(".onnx") ? ModelFormat::onnx : ModelFormat::graph_def;
}

}  // namespace weft::detail
