#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "weft/data/stage.hpp"

// The sources whose elements are in memory.
namespace weft::detail {

/// Elements that are a function of their position.
class IndexCursor final : public Cursor {
 public:
  IndexCursor(const char* kind, std::uint64_t count, std::function<Components(std::uint64_t)> element_at,
              std::function<std::uint32_t(StringsAre)> fingerprint)
      : Cursor(concat(kind, " of ", count)),
        count_(count),
        element_at_(std::move(element_at)),
        fingerprint_(std::move(fingerprint)) {}

 private:
  Next advance() override { return position_ < count_ ? Next(element_at_(position_++)) : std::nullopt; }
  void exchange_state(Archive& archive) override {
    archive.expect_data(fingerprint_(archive.strings_are()));
    archive.exchange(position_);
  }

  std::uint64_t count_, position_ = 0;
  std::function<Components(std::uint64_t)> element_at_;
  std::function<std::uint32_t(StringsAre)> fingerprint_;
};

inline StagePtr slices_stage(const std::vector<Argument>& arguments) {
  const auto length_of = [](const std::vector<Shape>& shapes) {
    return with_place("from_tensor_slices", [&] { return common_length(Shapes(shapes)); });
  };
  Structure structure;
  for (const Argument& argument : arguments) structure.add(argument.dtype, argument.shape);
  length_of(structure.shapes);
  for (Shape& shape : structure.shapes) shape = without_axis(shape, 0);

  return make_stage(structure, {}, arguments, [=](const Pass& pass) -> CursorPtr {
    std::vector<std::shared_ptr<const io::AnyArray>> arrays;
    std::vector<Shape> shapes;
    for (const Argument& argument : arguments) shapes.push_back(arrays.emplace_back(pass.value_of(argument))->shape());
    const auto element_at = [arrays](std::uint64_t row) {
      Components element;
      for (const auto& array : arrays) element.push_back(row_of(*array, row));
      return element;
    };
    return std::make_unique<IndexCursor>("slices", length_of(shapes), element_at,
                                         [arguments, values = pass.without_caches()](StringsAre kind) {
                                           std::uint32_t sum = 0;
                                           for (const Argument& argument : arguments)
                                             sum = crc32c(concat(values.fingerprint(argument, kind)), sum);
                                           return sum;
                                         });
  });
}

inline StagePtr range_stage(const CheckedCount& start, const CheckedCount& stop, const CheckedCount& step) {
  const auto open = [=](const Pass& pass) -> CursorPtr {
    if (step.in(pass) == 0) fail("the step of a range cannot be 0");
    // Unsigned numbers hold any distance, and wrap to the right value.
    const std::uint64_t first = start.count_in(pass), limit = stop.count_in(pass), delta = step.count_in(pass);
    std::uint64_t count = 0;
    if (step.in(pass) > 0 && start.in(pass) < stop.in(pass)) count = (limit - first - 1) / delta + 1;
    if (step.in(pass) < 0 && start.in(pass) > stop.in(pass)) count = (first - limit - 1) / (0 - delta) + 1;
    const auto element_at = [=](std::uint64_t i) {
      return Components{io::AnyArray(static_cast<std::int64_t>(first + i * delta))};
    };
    return std::make_unique<IndexCursor>("range", count, element_at,
                                         [=](StringsAre /*kind*/) { return crc32c(concat(first, ":", delta)); });
  };
  StagePtr stage = make_stage({{DType::int64}, {Shape{}}}, {}, {start.argument, stop.argument, step.argument}, open);
  if (stage->fed.empty()) open({});  // refuses a step of 0 at once
  return stage;
}

}  // namespace weft::detail
