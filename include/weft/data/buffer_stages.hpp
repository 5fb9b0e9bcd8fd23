#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "weft/data/stage.hpp"

// Stages that gather elements before they give one. An error of the input loses none of those.
namespace weft::detail {

template <class Buffer> class GatheringCursor : public Cursor {
 protected:
  GatheringCursor(const char* kind, const StagePtr& input, const Pass& pass, std::uint64_t size)
      : Cursor(kind), stage_(input), input_(input->open(pass)), size_(size) {}

  /// Whether the buffer became full.
  bool fill() {
    while (buffer.size() < size_) {
      Next element = input_->next();
      if (!element) return false;
      buffer.push_back(std::move(*element));
    }
    return true;
  }

  void exchange_state(Archive& archive) override {
    archive.exchange_list(buffer, [&](Components& element) { archive.exchange(element, stage_->structure); });
    input_->exchange(archive);
  }

  Buffer buffer;

 private:
  StagePtr stage_;
  CursorPtr input_;
  std::uint64_t size_;
};

/// Changes the elements of a batch before they are stacked.
using Prepare = std::function<void(std::vector<Components>&)>;

class BatchCursor final : public GatheringCursor<std::vector<Components>> {
 public:
  BatchCursor(const StagePtr& input, const Pass& pass, std::uint64_t size, bool drop_remainder, Prepare prepare)
      : GatheringCursor("batch", input, pass, size), drop_remainder_(drop_remainder), prepare_(std::move(prepare)) {}

 private:
  Next advance() override {
    if (!fill() && (drop_remainder_ || buffer.empty())) return std::nullopt;
    std::vector<Components> elements = std::exchange(buffer, {});
    if (prepare_) prepare_(elements);
    return stack_elements(elements);
  }

  bool drop_remainder_;
  Prepare prepare_;
};

inline StagePtr batch_stage(const StagePtr& input, const Structure& element, const CheckedCount& size,
                            bool drop_remainder, const Prepare& prepare = {}) {
  const Dim rows = drop_remainder && size.argument.value ? size.in({}) : None;
  return make_stage(element.batched(rows), {input}, {size.argument}, [=](const Pass& pass) -> CursorPtr {
    return std::make_unique<BatchCursor>(input, pass, size.count_in(pass), drop_remainder, prepare);
  });
}

/// The shape that component `i` of all elements is padded to: `wanted`, and where that is unknown the largest size.
inline Shape shape_to_pad_to(const std::vector<Components>& elements, std::size_t i, const Shape& wanted) {
  Shape shape = wanted.has_rank() ? wanted : elements[0][i].shape();
  for (const Components& element : elements) {
    const Shape& has = element[i].shape();
    bool fits = has.rank() == shape.rank();
    for (int axis = 0; fits && axis < has.rank(); ++axis) {
      if (wanted[axis] == None) shape = shape.with(axis, std::max(shape[axis], has[axis]));
      fits = has[axis] <= shape[axis];
    }
    if (!fits)
      fail("padded_batch: cannot pad shape ", has, " to ", wanted.has_rank() ? wanted : shape, " in component ", i);
  }
  return shape;
}

/// `shapes` is empty or has one for each component, as `padding` has a scalar.
inline StagePtr padded_batch_stage(const StagePtr& input, const CheckedCount& size, bool drop_remainder,
                                   const std::vector<Shape>& shapes, const Components& padding) {
  Structure element = input->structure;
  if (!shapes.empty() && shapes.size() != element.size())
    fail("padded_batch: there are ", shapes.size(), " padded_shapes for ", element.size(), " components");
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (!Shape::unknown(shapes[i].rank()).is_compatible_with(element.shapes[i]))
      fail("padded_batch: cannot pad shape ", element.shapes[i], " to ", shapes[i], " in component ", i);
    element.shapes[i] = shapes[i];
  }
  return batch_stage(input, element, size, drop_remainder, [=](std::vector<Components>& elements) {
    for (std::size_t i = 0; i < element.size(); ++i) {
      const Shape shape = shape_to_pad_to(elements, i, element.shapes[i]);
      for (Components& each : elements) each[i] = padded_to(each[i], shape, padding[i]);
    }
  });
}

/// Draws as TensorFlow does, so that a seed gives its order.
class ShuffleCursor final : public GatheringCursor<std::deque<Components>> {
 public:
  ShuffleCursor(const StagePtr& input, const Pass& pass, std::uint64_t size, Philox seeded, bool reshuffle)
      : GatheringCursor("shuffle", input, pass.branch(0), size),
        bits_(reshuffle ? for_epoch(seeded, pass.is_split ? 0 : pass.epoch) : seeded),
        decides_split_(pass.is_split) {}

 private:
  static std::uint32_t word(const Philox& bits, std::uint64_t index) {
    return bits.skipped(index / 4).next_block()[index % 4];
  }

  static Philox for_epoch(const Philox& seeded, std::uint64_t epoch) {
    return Philox(word(seeded, 2 * epoch), word(seeded, 2 * epoch + 1));
  }

  Next advance() override {
    fill();
    if (buffer.empty()) return std::nullopt;
    buffer.front().swap(buffer[word(bits_, draws_++) % buffer.size()]);
    Components element = std::move(buffer.front());
    buffer.pop_front();
    return element;
  }

  void exchange_state(Archive& archive) override {
    archive.expect_data(decides_split_ ? word(bits_, 0) : 0);
    archive.exchange(draws_);
    GatheringCursor::exchange_state(archive);
  }

  Philox bits_;
  bool decides_split_;
  std::uint64_t draws_ = 0;
};

/// `seeds` may come from the graph's seed and a count of its ops, which two halves of a split do not share.
inline StagePtr shuffle_stage(const StagePtr& input, const CheckedCount& size,
                              const std::optional<std::array<std::uint64_t, 2>>& seeds, bool has_own_seed,
                              bool reshuffle) {
  return make_stage(input->structure, {input}, {size.argument}, [=](const Pass& pass) -> CursorPtr {
    const std::uint64_t common = pass.branch(1).common_entropy;
    std::array<std::uint64_t, 2> key =
        seeds.value_or(std::array{pass.is_shared ? common : pass.branch(1).entropy, pass.restarts});
    if (pass.is_split && !has_own_seed) key = {common, seeds ? (*seeds)[0] : 0};
    return std::make_unique<ShuffleCursor>(input, pass, size.count_in(pass), Philox(key[0], key[1]), reshuffle);
  });
}

}  // namespace weft::detail
