#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/io/checkpoint/index.hpp"

// TensorFlow stores a partitioned variable as blocks. weft reads it as one tensor.
namespace weft::detail {

struct SliceBlock {
  SliceBlock(const Slice& slice, const Shape& whole) {
    if (std::ssize(slice) != whole.rank()) fail<DataLossError>("a part has another rank than the whole");
    for (const auto& [first, length] : slice) {
      const Dim size = whole[shape.rank()], taken = length == -1 ? size : length;
      if (first < 0 || taken < 0 || first > size - taken) fail<DataLossError>("a part lies outside the whole");
      start.push_back(first);
      shape.push_back(taken);
    }
  }

  bool overlaps(const SliceBlock& other) const {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const Dim end = std::min(start[axis] + shape[axis], other.start[axis] + other.shape[axis]);
      if (std::max(start[axis], other.start[axis]) >= end) return false;
    }
    return true;
  }

  Shape start, shape;
};

inline std::vector<SliceBlock> checked_blocks(const CheckpointEntry& whole) {
  constexpr std::size_t most = 1 << 14;  // Each pair is compared.
  if (whole.slices.size() > most) fail<UnimplementedError>("it has more than ", most, " parts");
  std::vector<SliceBlock> blocks;
  std::size_t covered = 0;
  for (const Slice& slice : whole.slices) {
    const SliceBlock block(slice, whole.shape);
    for (const SliceBlock& earlier : blocks) {
      if (block.overlaps(earlier)) fail<DataLossError>("two parts overlap");
    }
    covered += count_of(blocks.emplace_back(block).shape);
  }
  if (covered != count_of(whole.shape)) fail<DataLossError>("the parts do not cover the whole");
  return blocks;
}

inline io::AnyArray join_slices(const std::string& name, const CheckpointIndex& index, const io::Limits& limits,
                                const std::function<io::AnyArray(const CheckpointEntry&)>& read) {
  const CheckpointEntry& whole = index.entries.at(name);
  whole.require_supported();
  const DType dtype = *whole.type->dtype;
  if (dtype == DType::string) fail<UnimplementedError>("weft cannot read partitioned strings");
  const std::vector<SliceBlock> blocks = checked_blocks(whole);
  check_limit("the size of the joined parts", count_of(whole.shape) * size_of(dtype), limits.decompressed_bytes,
              "decompressed_bytes");
  io::AnyArray joined(dtype, whole.shape);
  ThreadPool pool(1);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto& [start, shape] = blocks[i];
    const auto part = index.entries.find(slice_key(name, whole.slices[i]));
    if (part == index.entries.end() || part->second.type != whole.type || part->second.shape != shape) {
      fail<DataLossError>("the index lacks the part of shape ", shape, " at ", start);
    }
    ItemLayout place = ItemLayout::dense(whole.shape);
    for (int axis = 0; axis < shape.rank(); ++axis) place.offset += start[axis] * place.stride(axis);
    StridedCopy(shape, ItemLayout::dense(shape), place, size_of(dtype), 1)
        .run(read(part->second).bytes().data(), joined.bytes().data(), pool);
  }
  return joined;
}

}  // namespace weft::detail
