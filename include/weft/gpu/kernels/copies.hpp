#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/gpu/kernels/commands.hpp"
#include "weft/ops/band_part.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/depth_to_space.hpp"
#include "weft/ops/one_hot.hpp"
#include "weft/ops/pad.hpp"
#include "weft/ops/slice_at.hpp"
#include "weft/ops/strided_view.hpp"

// The ops that only move elements.
namespace weft::detail::gpu {

/// A block within an array. `shift` adds to the layout's offset what only a run knows.
struct Placed {
  Array array;
  ItemLayout layout;
  Parameter shift{.value = Argument::of(std::int64_t{0})};
};

inline void copy_block(Commands& commands, const Shape& block, const Placed& from, const Placed& to) {
  struct Axis {
    Dim size, from, to;
  };
  std::vector<Axis> axes{{1, 0, 0}};  // innermost first
  for (int axis = block.rank(); axis-- > 0;) {
    const Axis next{block[axis], from.layout.stride(axis), to.layout.stride(axis)};
    Axis& inner = axes.back();
    if (inner.size == 1) {
      inner = next;
    } else if (next.from == inner.from * inner.size && next.to == inner.to * inner.size) {
      inner.size *= next.size;
    } else if (next.size != 1) {
      axes.push_back(next);
    }
  }
  Source source(from.array.dtype);
  source.reads("x", from.array).size("x_start", from.layout.offset).size("x_shift", from.shift);
  source.writes("y", to.array).size("y_start", to.layout.offset).size("y_shift", to.shift);
  std::string body = "Index rest = i, from = x_start + x_shift, to = y_start + y_shift;\n";
  for (std::size_t k = 0; k < axes.size(); ++k) {
    source.size(concat("n", k), axes[k].size).size(concat("from", k), axes[k].from).size(concat("to", k), axes[k].to);
    const std::string coordinate = k + 1 < axes.size() ? concat("rest % n", k) : "rest";
    body += concat("from += ", coordinate, " * from", k, "; to += ", coordinate, " * to", k, "; rest /= n", k, ";\n");
  }
  commands.for_each(source, count_of(block), body + "y[to] = x[from];");
}

inline Placed whole(const Array& array, const Shape& shape) { return {array, ItemLayout::dense(shape)}; }

inline void copy_elements(Commands& commands, const Array& from, const Array& to, std::size_t count) {
  copy_block(commands, {count}, whole(from, {count}), whole(to, {count}));
}

inline void fill(Commands& commands, const Array& scalar, const Array& to, std::size_t count) {
  copy_block(commands, {count}, {scalar, {}}, whole(to, {count}));
}

inline void clear(Commands& commands, const Array& array, std::size_t count) {
  commands.for_each(Source(array.dtype).writes("y", array), count, "y[i] = 0;");
}

inline void lower_read_view(const Task& task) {
  const StridedView view = static_cast<const ReadView&>(task.op()).view_of(task.shape(0));
  copy_block(task.commands, view.shape, {task.input(0), view.layout}, whole(task.output(), view.shape));
}

inline void lower_write_view(const Task& task) {
  const StridedView view = task.attrs<WriteView>().read->view_of(task.output_shape());
  if (count_of(view.shape) != count_of(task.output_shape()))
    clear(task.commands, task.output(), count_of(task.output_shape()));
  copy_block(task.commands, view.shape, whole(task.input(0), view.shape), {task.output(), view.layout});
}

inline void lower_pad(const Task& task) {
  const StridedView view = Unpad{task.attrs<ConstantPad>().margins}(task.output_shape());
  fill(task.commands, task.input(1), task.output(), count_of(task.output_shape()));
  copy_block(task.commands, view.shape, whole(task.input(0), view.shape), {task.output(), view.layout});
}

/// Calls `copy(i, block, layout)` with each part's place in the whole.
template <class Copy>
void for_each_part(const Seam& seam, const List<SlotRef>& parts, const Shape& all, const Copy& copy) {
  const int axis = normalize_axis(seam.axis, all);
  ItemLayout within = ItemLayout::dense(all);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Shape block = seam.is_stacked ? all.with(axis, 1) : parts[i].shape;
    copy(i, block, within);
    within.offset += block[axis] * within.stride(axis);
  }
}

inline void lower_join(const Task& task) {
  for_each_part(task.attrs<Join>().seam, task.instruction.inputs, task.output_shape(),
                [&](std::size_t i, const Shape& block, const ItemLayout& within) {
                  copy_block(task.commands, block, whole(task.input(i), block), {task.output(), within});
                });
}

inline void lower_split(const Task& task) {
  for_each_part(task.attrs<Split>().seam, task.instruction.outputs, task.shape(0),
                [&](std::size_t i, const Shape& block, const ItemLayout& within) {
                  if (task.needs(i))
                    copy_block(task.commands, block, {task.input(0), within}, whole(task.output(i), block));
                });
}

/// The block whose checked begin, which the host has, is the second input.
inline Placed block_within(const Task& task, const Array& array, const Shape& all) {
  const ItemLayout layout = ItemLayout::dense(all);
  const auto shift = [layout, rank = all.rank(),
                      slot = task.commands.host_input(task.instruction.inputs[1])](const Frame& frame) {
    std::int64_t items = 0;
    for (int axis = 0; axis < rank; ++axis)
      items += static_cast<const std::int64_t*>(frame.addresses[slot])[axis] * layout.stride(axis);
    return Argument::of(items);
  };
  return {array, layout, {.from_host = shift}};
}

inline void lower_read_block(const Task& task) {
  copy_block(task.commands, task.output_shape(), block_within(task, task.input(0), task.shape(0)),
             whole(task.output(), task.output_shape()));
}

inline void lower_write_block(const Task& task) {
  const std::size_t count = count_of(task.output_shape());
  task.attrs<WriteBlock>().has_background ? fill(task.commands, task.input(4), task.output(), count)
                                          : clear(task.commands, task.output(), count);
  copy_block(task.commands, task.shape(0), whole(task.input(0), task.shape(0)),
             block_within(task, task.output(), task.output_shape()));
}

/// Between `[line of blocks, block, line in it, run]` in depth and `[line of blocks, line in it, block, run]` in space.
inline void lower_move_blocks(const Task& task) {
  const auto [to_space, size] = task.attrs<MoveBlocks>();
  const Shape& space = to_space ? task.output_shape() : task.shape(0);
  const Shape block{space[0] * space[1] / size, size, space[2] / size, size * space[3]};
  ItemLayout in_depth = ItemLayout::dense({block[0], block[2], block[1], block[3]});
  std::swap(in_depth.stride(1), in_depth.stride(2));
  const ItemLayout in_space = ItemLayout::dense(block);
  copy_block(task.commands, block, {task.input(0), to_space ? in_depth : in_space},
             {task.output(), to_space ? in_space : in_depth});
}

inline void lower_band_part(const Task& task) {
  const auto& attrs = task.attrs<BandPart>();
  const Shape& shape = task.shape(0);
  const auto bound = [](Dim given, Dim most) { return given < 0 ? most : std::min(given, most); };
  Source source = Source(task.dtype())
                      .reads("x", task.input(0))
                      .writes("y", task.output())
                      .size("rows", shape[-2])
                      .size("columns", shape[-1]);
  task.commands.for_each(
      source.size("below", bound(attrs.lower, shape[-2])).size("above", bound(attrs.upper, shape[-1])), count_of(shape),
      R"(
    const Index right = i % columns - i / columns % rows;
    y[i] = -right <= below && right <= above ? x[i] : (T)0;)");
}

inline void lower_one_hot(const Task& task) {
  const AxisSplit split(task.output_shape(), task.attrs<OneHot>().axis);
  Source source =
      Source(task.dtype()).reads("indices", task.input(0)).reads("on", task.input(1)).reads("off", task.input(2));
  task.commands.for_each(source.writes("y", task.output()).size("depth", split.length).size("inner", split.inner),
                         count_of(task.output_shape()),
                         "y[i] = indices[i / inner / depth * inner + i % inner] == i / inner % depth ? *on : *off;");
}

}  // namespace weft::detail::gpu
