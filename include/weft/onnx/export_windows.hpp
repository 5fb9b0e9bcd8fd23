#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "weft/onnx/export_arrays.hpp"
#include "weft/ops/depth_to_space.hpp"
#include "weft/ops/resize.hpp"
#include "weft/ops/window_ops.hpp"

// Convolutions, pooling and resizing, for which ONNX has the channels before the pixels.
namespace weft::detail::to_onnx {

/// How a window moves along one axis of a tensor that has its channels last.
struct AxisWindow {
  Dim extent() const { return (taps - 1) * dilation + 1; }
  bool is_idle() const { return taps == 1 && stride == 1 && before == 0 && after == 0; }

  int axis;
  Dim taps, stride, dilation, before, after;
  bool is_same;
};

class Window {
 public:
  void add(int axis, Dim taps, const Slide& slide, int index, int count) {
    if (taps == None) refuse_export("the size of its filter is unknown; use set_shape");
    const auto [before, after] = slide.padding.per_axis(count)[static_cast<std::size_t>(index)];
    axes.push_back({axis, taps, slide.strides.per_axis(count, "strides")[index],
                    slide.dilations.per_axis(count, "dilations")[index], before, after,
                    slide.padding == Padding::same});
  }

  /// weft takes sequences as images that are one pixel high, while ONNX has ops for them.
  void drop_inserted_axis(const View& images) {
    if (axes.size() == 2 && axes[0].is_idle() && images.axis(axes[0].axis) == View::inserted) axes.erase(axes.begin());
  }

  /// The axes of a tensor of this rank in ONNX's order.
  Dims layout(int rank) const {
    Dims order{0, rank - 1};
    for (const AxisWindow& each : axes) order.push_back(each.axis);
    return order;
  }

  Dims list(Dim AxisWindow::* member) const {
    Dims values;
    for (const AxisWindow& each : axes) values.push_back(each.*member);
    return values;
  }

  Attributes attributes(bool with_pads = true) const {
    Attributes all{{"kernel_shape", list(&AxisWindow::taps)}, {"strides", list(&AxisWindow::stride)}};
    Dims pads = list(&AxisWindow::before);
    for (const AxisWindow& each : axes) pads.push_back(each.after);
    if (with_pads) all.emplace_back("pads", pads);
    if (is_dilated()) all.emplace_back("dilations", list(&AxisWindow::dilation));
    return all;
  }

  bool is_dilated() const {
    return std::any_of(axes.begin(), axes.end(), [](const AxisWindow& each) { return each.dilation > 1; });
  }

  std::vector<AxisWindow> axes;
};

/// A Pad along the axes of a window, with the counts before each and then those after.
inline Value padded_pixels(Value images, const Values& counts, double background) {
  OnnxGraph& graph = *images->graph;
  return call("Pad", {images, listed(graph, counts), graph.scalar(images->dtype, background),
                      graph.integers(axis_range(2, 2 + std::ssize(counts) / 2))});
}

/// Writes an op that slides a window over `x`. Where `same` padding depends on the run, ONNX's `auto_pad` may not
/// serve, and the images are padded with the `background` first.
inline View slid(const Source& n, const char* type, Edge x, Window window, Values operands, const Attributes& more,
                 std::optional<double> background) {
  const View view = n.view_of(x);
  const Dims layout = window.layout(view.rank());
  Value images = view.picked(layout).value();
  bool depends_on_run = false, has_gaps = false;
  for (AxisWindow& each : window.axes) {
    if (!each.is_same) continue;
    const bool is_known = x->shape[each.axis] != None || each.stride == 1 || each.taps == 1;
    const Dim last_start = x->shape[each.axis] == None ? 0 : (x->shape[each.axis] - 1) % each.stride;
    const Dim excess = std::max<Dim>(each.extent() - 1 - last_start, 0);
    each.before = excess / 2, each.after = excess - excess / 2;
    depends_on_run = depends_on_run || !is_known;
    has_gaps = has_gaps || each.extent() < each.stride;
  }
  Attributes attributes = window.attributes(!depends_on_run);
  attributes.insert(attributes.end(), more.begin(), more.end());
  if (depends_on_run && !has_gaps && !window.is_dilated()) {
    attributes.emplace_back("auto_pad", "SAME_UPPER");
  } else if (depends_on_run) {
    if (!background)
      refuse_export("its padding depends on the size of '", x->name(), "', which is unknown; use set_shape");
    Values befores, afters;
    for (const AxisWindow& each : window.axes) {
      const Value last_start = call("Mod", {n.size(x, each.axis) - 1, n.graph.integers({each.stride})});
      const Value excess = larger((each.extent() - 1) - last_start, 0);
      befores.push_back(excess / 2);
      afters.push_back(excess - befores.back());
    }
    befores.insert(befores.end(), afters.begin(), afters.end());
    images = padded_pixels(images, befores, *background);
  }
  operands.insert(operands.begin(), images);
  return View::laid_out(call(type, operands, attributes), layout, view.rank());
}

/// What a depthwise filter was reshaped from, if that has one input channel in each group, as an imported one has.
inline Edge grouped_form(const Source& n, Edge filter) {
  const Shape& shape = filter->shape;
  const bool is_reshaped =
      dynamic_cast<const Reshape*>(filter->node->op.get()) != nullptr && !n.translation.frozen.is_cut(filter);
  if (!is_reshaped || !shape.is_fully_defined()) return nullptr;
  const Edge source = filter->node->inputs[0];
  return source->shape == shape.with(-2, 1).with(-1, shape[-2] * shape[-1]) ? source : nullptr;
}

/// A convolution's filter as `[out channels, in channels of a group, taps...]`.
inline Value onnx_filter(const Source& n, const Window& window) {
  const Edge grouped = n.attrs<Convolution>().is_depthwise ? grouped_form(n, n.edge(1)) : nullptr;
  const Edge filter = grouped != nullptr ? grouped : n.edge(1);
  const Shape& own = filter->shape;
  const bool is_depthwise = n.attrs<Convolution>().is_depthwise && grouped == nullptr;
  const int rank = own.rank();
  if (!own.is_fully_defined() && is_depthwise) refuse_export("the size of its filter is unknown; use set_shape");
  Dims layout = is_depthwise ? Dims{rank - 2, rank - 1} : Dims{rank - 1, rank - 2};
  Shape shape = is_depthwise ? Shape{own[-2] * own[-1], 1} : Shape{own[-1], own[-2]};
  for (const AxisWindow& each : window.axes) {
    layout.push_back(each.axis - 1);
    shape.push_back(each.taps);
  }
  const View given = n.view_of(filter), wanted = given.picked(layout);
  const Value shape_list = n.graph.integers({shape.begin(), shape.end()}), original = given.stored;
  // A variable that the graph itself transposes keeps its layout, as that of an imported model does.
  const Dims given_order = given.order();
  const bool may_store =
      original->weight && (!original->weight->is_variable() || std::is_sorted(given_order.begin(), given_order.end()));
  if (!may_store || wanted.is_plain())
    return is_depthwise && own[-1] != 1 ? reshaped(wanted.value(), shape_list) : wanted.value();

  Dims perm = wanted.order();
  for (const Dim axis : wanted.dropped()) perm.push_back(axis);
  const Value transposed = call("Transpose", {original}, {{"perm", perm}}), result = reshaped(transposed, shape_list);
  result->shape = shape;
  n.graph.rearranged.push_back({original, transposed, result, perm});
  return result;
}

/// How much larger than `stride` times its input a transposed convolution's result is, if the graph knows that.
inline std::optional<Dim> overhang(const Source& n, const AxisWindow& along) {
  const Convolution& convolution = n.attrs<Convolution>();
  const Dim count = n.edge(0)->shape[along.axis], size = n.node.output()->shape[along.axis];
  if (count != None && size != None) return size - count * along.stride;
  if (size != None || n.node.inputs.size() > 2) return std::nullopt;
  if (!convolution.slide.padding.is_explicit())
    return along.is_same ? 0 : std::max<Dim>(along.extent() - along.stride, 0);
  const Dim extra = convolution.output_padding.value_or(0).per_axis(n.rank(0) - 2, "output_padding", 0)[along.axis - 1];
  return along.extent() - along.stride - along.before - along.after + extra;
}

inline View transposed_convolution(const Source& n, Window window, Value filter, Attributes attributes) {
  const Dims layout = window.layout(n.rank(0));
  const bool is_known = std::all_of(window.axes.begin(), window.axes.end(),
                                    [&](const AxisWindow& each) { return overhang(n, each).has_value(); });
  Dims output_padding;
  Values befores, afters;
  for (AxisWindow& each : window.axes) {
    if (is_known) {
      // What the windows cover beyond the result is cut off, and what they leave out is added.
      const Dim excess = each.extent() - each.stride - overhang(n, each).value_or(0);
      if (each.is_same) each.before = std::max<Dim>(excess, 0) / 2;
      each.after = std::max<Dim>(excess - each.before, 0);
      output_padding.push_back(each.before + each.after - excess);
      continue;
    }
    const Value spread = n.size(n.edge(0), each.axis) * each.stride;
    const std::optional<Dim> known = overhang(n, each);
    const Value size = known                      ? spread + *known
                       : n.node.inputs.size() > 2 ? n.size(n.edge(2), each.axis)
                                                  : n.size(n.node.output(), each.axis);
    const Value excess = spread + (each.extent() - each.stride) - size;
    const Value before = each.is_same ? larger(excess, 0) / 2 : n.graph.integers({each.before});
    befores.push_back(0 - before);
    afters.push_back(before - excess);
  }
  for (const Attribute& each : window.attributes(is_known)) attributes.push_back(each);
  if (is_known) attributes.emplace_back("output_padding", output_padding);
  const Value result = call("ConvTranspose", {n.view(0).picked(layout).value(), filter}, attributes);
  befores.insert(befores.end(), afters.begin(), afters.end());
  return View::laid_out(is_known ? result : padded_pixels(result, befores, 0), layout, n.rank(0));
}

inline Views any_convolution(const Source& n) {
  const Convolution& convolution = n.attrs<Convolution>();
  if (convolution.role == filter_role) refuse_export("ONNX has no gradient of a filter");
  const int count = n.rank(1) - 2;
  Window window;
  for (int i = 0; i < count; ++i) window.add(i + 1, n.edge(1)->shape[i], convolution.slide, i, count);
  window.drop_inserted_axis(n.view(0));
  const Value filter = onnx_filter(n, window);
  const Attributes groups{{"group", convolution.is_depthwise ? n.edge(1)->shape[-2] : 1}};
  if (convolution.role == images_role) return transposed_convolution(n, window, filter, groups);
  return slid(n, "Conv", n.edge(0), window, {filter}, groups, 0);
}

/// An importer writes a convolution in groups as one for each, between two splits and a concatenation. If a node ends
/// that pattern, this gives the first of the convolutions.
inline const Node* first_of_groups(const Source& n) {
  const auto splits_channels = [&](Edge part, std::size_t index) {
    const auto* const split = part->node->op->as<Split>();
    return split != nullptr && split->cut == Split::Cut::equal && split->seam.axis == -1 &&
           std::cmp_equal(part->index, index) && part->node->outputs.size() == n.node.inputs.size() &&
           !n.translation.frozen.is_cut(part);
  };
  const Node& first = *n.edge(0)->node;
  const auto* const convolution = first.op->as<Convolution>();
  const Seam seam = n.attrs<Join>().seam;
  if (seam.is_stacked || seam.axis != -1 || convolution == nullptr || convolution->role != features_role ||
      convolution->is_depthwise)
    return nullptr;
  for (std::size_t i = 0; i < n.node.inputs.size(); ++i) {
    const Node& group = *n.edge(i)->node;
    if (!group.op->equals(*first.op) || n.translation.frozen.is_cut(n.edge(i))) return nullptr;
    for (const std::size_t k : {0U, 1U}) {
      if (group.inputs[k]->node != first.inputs[k]->node || !splits_channels(group.inputs[k], i)) return nullptr;
    }
  }
  return &first;
}

inline Views groups_or_parts(const Source& n) {
  const Node* const first = first_of_groups(n);
  if (first == nullptr) return concatenation(n);
  const Edge images = first->inputs[0]->node->inputs[0], filter = first->inputs[1]->node->inputs[0];
  const int count = exported_rank(filter) - 2;
  Window window;
  Dims layout{count + 1, count};
  for (int i = 0; i < count; ++i) {
    window.add(i + 1, filter->shape[i], first->op->as<Convolution>()->slide, i, count);
    layout.push_back(i);
  }
  return slid(n, "Conv", images, window, {n.view_of(filter).picked(layout).value()}, {{"group", n.node.inputs.size()}},
              0);
}

inline void add_pooled_axis(Window& window, int axis, const Pool& pool, int index) {
  window.add(axis, pool.ksize.per_axis(2, "ksize")[index], pool.slide, index, 2);
}

inline View pooled_by(const Source& n, const Pool& pool, Edge x, const Window& window) {
  if (pool.pass == PoolPass::maximum) return slid(n, "MaxPool", x, window, {}, {}, -infinity);
  if (pool.pass != PoolPass::average) refuse_export("ONNX has no gradient of a pooling");
  return slid(n, "AveragePool", x, window, {}, {{"count_include_pad", pool.counts_padding}}, std::nullopt);
}

inline Views pooled_images(const Source& n) {
  const Pool& pool = n.attrs<Pool>();
  Window window;
  for (int i = 0; i < 2; ++i) add_pooled_axis(window, i + 1, pool, i);
  window.drop_inserted_axis(n.view(0));
  return pooled_by(n, pool, n.edge(0), window);
}

/// weft pools a volume's slices and then its depth. The reshape that ends this writes one op for all of it.
inline Views pooled_volumes(const Source& n) {
  const Node &of_depth = *n.edge(0)->node, &of_slices = *n.edge(1)->node;
  if (!of_depth.op->is<Pool>() || !of_slices.op->is<Pool>() || !of_slices.inputs[0]->node->op->is<VolumeSlices>())
    return any_reshape(n);
  Window window;
  add_pooled_axis(window, 1, *of_depth.op->as<Pool>(), 0);
  for (int i = 0; i < 2; ++i) add_pooled_axis(window, i + 2, *of_slices.op->as<Pool>(), i);
  return pooled_by(n, *of_slices.op->as<Pool>(), of_slices.inputs[0]->node->inputs[0], window);
}

inline const Dims& channels_first() {
  static const Dims layout{0, 3, 1, 2};
  return layout;
}

inline Views moved_blocks(const Source& n) {
  const Value images = n.view(0).picked(channels_first()).value();
  return View::laid_out(call(n.node.op->type.c_str(), {images}, {{"blocksize", n.attrs<MoveBlocks>().block}}),
                        channels_first(), 4);
}

/// The nearest pixels along an axis, by weft's own arithmetic, since its rounding decides between two of them.
inline Value nearest_pixels(const Source& n, const Resize& resize, Dim axis, Dim count) {
  const Dim corner = resize.align_corners && count > 1 ? 1 : 0;
  const Value size = n.size(n.edge(0), axis);
  const Value centres =
      cast_to(DType::float32, count_to(n.graph.integers({count}))) + (resize.half_pixel_centers ? 0.5 : 0);
  const Value at = centres * (cast_to(DType::float32, size - corner) / (count - corner)), below = call("Floor", {at});
  return smaller(resize.align_corners ? as_index(below) + as_index(at - below >= 0.5) : as_index(below), size - 1);
}

inline Views resized(const Source& n) {
  const Resize& resize = n.attrs<Resize>();
  if (resize.transposed) refuse_export("ONNX has no gradient of a resizing");
  const Shape& shape = n.edge(0)->shape;
  const Dim height = resize.size.height(), width = resize.size.width();
  const auto doubles = [](Dim from, Dim to) {
    return from > 0 && to % from == 0 && std::has_single_bit(static_cast<std::size_t>(to / from));
  };
  if (resize.nearest && (resize.align_corners || !doubles(shape[1], height) || !doubles(shape[2], width))) {
    const View x = n.view(0).storing({1, 2});
    return x.of(gathered(gathered(x.stored, nearest_pixels(n, resize, 1, height), x.axis(1)),
                         nearest_pixels(n, resize, 2, width), x.axis(2)));
  }
  const char* const coordinates = resize.align_corners                           ? "align_corners"
                                  : resize.half_pixel_centers && !resize.nearest ? "half_pixel"
                                                                                 : "asymmetric";
  const Value sizes = listed(n.graph, {n.size(n.edge(0), 0), n.size(n.edge(0), 3), n.graph.integers({height, width})});
  const Value result = call("Resize", {n.view(0).picked(channels_first()).value(), {}, {}, sizes},
                            {{"mode", resize.nearest ? "nearest" : "linear"},
                             {"coordinate_transformation_mode", coordinates},
                             {"nearest_mode", "floor"}});
  return View::laid_out(result, channels_first(), 4);
}

inline void add_window_rules(Rules& rules) {
  rules.add<Convolution>({"Conv2D", "Conv2DBackpropInput", "Conv3D", "Conv3DBackpropInputV2", "DepthwiseConv2dNative",
                          "DepthwiseConv2dNativeBackpropInput"},
                         any_convolution);
  rules.add<Join>({"ConcatV2", "Pack"}, groups_or_parts);
  rules.add<Pool>({"AvgPool", "MaxPool"}, pooled_images);
  rules.add<PixelsAsSlices>({}, pooled_volumes);
  rules.add<MoveBlocks>({"DepthToSpace", "SpaceToDepth"}, moved_blocks);
  rules.add<Resize>({"ResizeBilinear", "ResizeNearestNeighbor"}, resized);
}

}  // namespace weft::detail::to_onnx
