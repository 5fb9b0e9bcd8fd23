#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "weft/data/dataset.hpp"
#include "weft/distribute/collectives.hpp"

// Two ways to give all ranks the same number of batches, of which some may be empty.
namespace weft {
namespace detail {

inline Shape with_batch_size(Dim size, const Shape& batch) {
  if (batch.rank() == 0) fail("ranks share a dataset of batches, but this one has scalars; call batch first");
  return batch.has_rank() ? join_shapes({size}, sub_shape(batch, 1, batch.rank())) : batch;
}

inline Structure with_any_batch_size(Structure structure) {
  for (Shape& shape : structure.shapes) shape = with_batch_size(None, shape);
  return structure;
}

/// This rank's run of a batch's rows.
inline io::AnyArray own_rows(const io::AnyArray& batch) {
  const Dim rows = batch.shape().rank() == 0 ? 0 : batch.shape()[0];
  const auto boundary = [&](Dim rank) { return rows * rank / Link::get().size(); };
  const Dim first = boundary(Link::get().rank());
  io::AnyArray part(batch.dtype(), with_batch_size(boundary(Link::get().rank() + 1) - first, batch.shape()));
  if (part.size() == 0) return part;
  const std::size_t skipped = batch.size() / static_cast<std::size_t>(rows) * static_cast<std::size_t>(first);
  if (batch.dtype() == DType::string) {
    std::copy_n(batch.values<std::string>().data() + skipped, part.size(), part.values<std::string>().data());
  } else {
    copy_bytes(part.bytes().data(), batch.bytes().data() + skipped * size_of(batch.dtype()), part.bytes().size());
  }
  return part;
}

inline StagePtr split_batches_stage(const StagePtr& input) {
  const StagePtr same_on_all_ranks = make_stage(input->structure, {input}, {}, [input](const Pass& pass) {
    return input->open(Link::get().size() > 1 ? pass.for_split(false, true) : pass);
  });
  return map_stage(same_on_all_ranks, with_any_batch_size(input->structure), [](const Components& batch) {
    Components parts;
    for (const io::AnyArray& component : batch) parts.push_back(own_rows(component));
    return parts;
  });
}

inline StagePtr pad_to_longest_stage(const StagePtr& input) {
  const Structure structure = with_any_batch_size(input->structure);
  return simple_stage("pad_to_longest", input, structure, [structure](Cursor& from, std::uint64_t& /*count*/) {
    constexpr const char* what = "the other ranks' batches";
    Next batch = from.next();
    const std::vector<bool> has_batch = poll_ranks(batch.has_value(), what);
    const int model = first_rank_of(has_batch);
    if (model < 0 || std::count(has_batch.begin(), has_batch.end(), false) == 0) return batch;
    Components empty;
    for (std::size_t i = 0; i < structure.size(); ++i) {
      Shape shape = batch ? (*batch)[i].shape() : Shape{};
      static_assert(std::is_trivially_copyable_v<Shape>);
      broadcast_bytes(&shape, sizeof shape, model, what);
      empty.emplace_back(structure.dtypes[i], with_batch_size(0, shape));
    }
    return batch ? batch : Next(std::move(empty));
  });
}

}  // namespace detail

namespace distribute {

/// This rank's part of each batch, for a dataset of batches that is the same on all ranks.
template <data::Component... Cs> data::Dataset<Cs...> split_batches(const data::Dataset<Cs...>& batches) {
  return data::Dataset<Cs...>(detail::split_batches_stage(stage_of(batches)));
}

/// This rank's own batches, and then empty ones until all ranks have ended. It must be the last stage, after
/// `prefetch`.
template <data::Component... Cs> data::Dataset<Cs...> pad_to_longest(const data::Dataset<Cs...>& batches) {
  return data::Dataset<Cs...>(detail::pad_to_longest_stage(stage_of(batches)));
}

}  // namespace distribute
}  // namespace weft
