#pragma once

#include <weft/checkpoint.hpp>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::checkpoints {

using Names = std::vector<std::string>;
using tf::detail::list_folder;
using tf::io::AnyArray;
using tf::io::NamedArrays;
using tf::train::Saver;

struct Saving : Fresh {
  const TemporaryFolder folder;
  const std::string prefix = folder / "m";
};

inline void write_checkpoint(const std::string& prefix, const NamedArrays& tensors) {
  tf::detail::CheckpointFolder(tf::detail::folder_of(prefix)).write(prefix, {tensors}, {prefix, {prefix}});
}

inline NamedArrays read_checkpoint(const std::string& path) {
  const tf::train::CheckpointReader reader = tf::train::load_checkpoint(path);
  NamedArrays tensors;
  for (const auto& [name, shape] : reader.get_variable_to_shape_map()) tensors[name] = reader.get_tensor(name);
  return tensors;
}

/// One array of each dtype of numbers, and the edge cases of shapes.
inline NamedArrays sample_arrays() {
  return {{"bool", xt::xarray<bool>{true, false, true}},
          {"bytes", xt::xarray<std::uint8_t>{0, 255}},
          {"empty", AnyArray(tf::DType::float32, {0, 3})},
          {"layer/kernel", Floats{{1, 2, 3}, {4, 5, -0.0F}}},
          {"layer/scale", Doubles{0.1, nan, -inf}},
          {"sizes", Ints{-1, 2147483647}},
          {"step", std::int64_t{1} << 40}};
}

/// Collects warnings while it lives.
struct CaughtWarnings {
  CaughtWarnings() { text.clear(); }
  ~CaughtWarnings() { tf::set_warning_handler(before); }
  CaughtWarnings(const CaughtWarnings&) = delete;
  CaughtWarnings& operator=(const CaughtWarnings&) = delete;

  static inline std::string text;
  tf::WarningHandler before = tf::set_warning_handler([](const std::string& message) { text += message; });
};

}  // namespace test::checkpoints
