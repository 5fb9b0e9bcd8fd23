#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/model/networks.hpp"
#include "weft/model/value_strings.hpp"
#include "weft/ops/depth_to_space.hpp"

// Convolution, pooling, and the other ops on blocks of pixels.
namespace weft::detail::imports {

/// Where a node has its channels. weft's ops have them last, so any other node gets transposes around it.
class DataFormat {
 public:
  explicit DataFormat(const TfNode& n) {
    const auto name = n.attr<std::string>("data_format", "NHWC");
    has_channels_first_ = name == "NCHW" || name == "NCDHW";
    if (!has_channels_first_ && name != "NHWC" && name != "NDHWC")
      fail<UnimplementedError>("weft has no layout ", name);
  }

  Value to_weft(const Value& x) const { return has_channels_first_ ? channels_last(x) : x; }
  Value from_weft(const Value& x) const { return has_channels_first_ ? channels_first(x) : x; }

  /// A list with `width` entries for each axis, in weft's order.
  template <class Entry> std::vector<Entry> reordered(std::vector<Entry> list, std::ptrdiff_t width = 1) const {
    if (has_channels_first_ && std::ssize(list) > 2 * width)
      std::rotate(list.begin() + width, list.begin() + 2 * width, list.end());
    return list;
  }

 private:
  bool has_channels_first_;
};

/// The attributes of a node that slides a window along 2 axes, or along 3 if its type says so.
class Window : public DataFormat {
 public:
  explicit Window(const TfNode& n) : DataFormat(n), n_(n), rank_(n.type().find("3D") == std::string::npos ? 4 : 5) {
    n.ignore({"use_cudnn_on_gpu"});
  }

  int rank() const { return rank_; }
  Value images(std::size_t input) const { return to_weft(n_[input].set_shape(Shape::unknown(rank_))); }
  Value filter() const { return n_[1].set_shape(Shape::unknown(rank_)); }
  std::vector<Dim> sizes(const char* key) const { return reordered(n_.attr<std::vector<Dim>>(key)); }
  Slide slide() const { return {sizes("strides"), padding(), reordered(n_.attr<std::vector<Dim>>("dilations", {1}))}; }

  WindowPadding padding() const {
    const auto name = n_.attr<std::string>("padding");
    const std::vector<Dim> margins = reordered(n_.attr<std::vector<Dim>>("explicit_paddings", {}), 2);
    const Dim expected = name == "EXPLICIT" ? Dim{2} * rank_ : 0;
    if (std::ssize(margins) != expected)
      fail("explicit_paddings must have ", expected, " entries, not ", margins.size());
    if (name == "SAME" || name == "VALID") return name == "SAME" ? Padding::same : Padding::valid;
    if (name != "EXPLICIT") fail<UnimplementedError>("weft pads SAME, VALID or EXPLICIT, not ", name);
    std::vector<WindowPadding::Sides> sides;
    for (std::size_t i = 0; i < margins.size(); i += 2) sides.emplace_back(margins[i], margins[i + 1]);
    return sides;
  }

 private:
  const TfNode& n_;
  int rank_;
};

/// The kernels of windows take only floats. A double holds every int32 and uint8 exactly.
inline Value as_floats(const Value& x) {
  return x.dtype() == DType::int32 || x.dtype() == DType::uint8 ? cast(x, DType::float64) : x;
}

/// A filter with fewer channels than the images is applied to each of as many groups as it takes.
inline Dim group_count(Dim channels, const Value& filter) {
  const Dim each = filter.size(-2);
  return channels > 0 && each > 0 && channels % each == 0 ? channels / each : 1;
}

inline Value convolve_images(const TfNode& n) {
  const Window window(n);
  require_same_dtype(n[0], n[1]);
  const Value x = as_floats(window.images(0)), filter = as_floats(window.filter());
  const Value y = n.type().starts_with("Depthwise")
                      ? depthwise_convolution(x, filter, window.slide())
                      : convolution(x, filter, window.slide(), group_count(x.size(-1), filter));
  // By way of int64, a sum that does not fit wraps around.
  return window.from_weft(is_floating(n[0].dtype()) ? y : cast(cast(y, DType::int64), n[0].dtype()));
}

/// The transpose of a convolution. Its first input lists the shape of the result, or only its height and width.
inline Value convolve_back(const TfNode& n) {
  const Window window(n);
  const Value features = window.images(2), filter = window.filter();
  require_same_dtype(features, filter);
  const bool is_depthwise = n.type().starts_with("Depthwise"), lists_all = n[0].size(0) != 2;
  n[0].set_shape({lists_all ? window.rank() : 2});
  std::vector<Value> sizes = window.reordered(n.elements(0));
  if (!lists_all) sizes = {size_along(features, 0), sizes[0], sizes[1], size_along(filter, -2)};
  const Value like = computed_carrier(Integers(sizes), features.graph());

  const Convolution transposed{images_role, is_depthwise, window.slide(), like.shape()};
  if (const Dim groups = group_count(like.size(-1), filter); groups > 1 && !is_depthwise) {
    if (!sub_shape(like.shape(), 1, window.rank()).is_fully_defined())
      fail<UnimplementedError>("with groups, the sizes of the result must be known before a run");
    return window.from_weft(
        transposed_convolution(features, filter, transposed.slide, groups, like.shape().with(-1, None)));
  }
  const auto op = [&]<class T>(T /*zero*/) {
    if (is_depthwise) return convolution_op<T, DepthwiseFilter>(transposed);
    return window.rank() == 5 ? convolution_op<T, VolumeFilter>(transposed)
                              : convolution_op<T, DenseFilter>(transposed);
  };
  std::vector<Value> inputs{features, filter};
  if (!sub_shape(like.shape(), 1, window.rank() - 1).is_fully_defined()) inputs.push_back(like);
  return window.from_weft(add_value(dispatch("convolution", filter.dtype(), floating_dtypes, op), inputs));
}

/// The largest of each run of so many channels.
inline Value pool_channels(const Value& x, Dim count) {
  std::vector<Value> sizes = sizes_of(x);
  sizes.back() = floordiv(sizes.back(), count);
  sizes.push_back(scalar_like(sizes.back(), count));
  return reduce_max(reshape(x, sizes), -1);
}

inline Value pool_windows(const TfNode& n) {
  const Window window(n);
  const bool has_inputs = n.type() == "MaxPoolV2";
  const std::vector<Dim> size = has_inputs ? window.reordered(n.integers(1)) : window.sizes("ksize");
  const std::vector<Dim> strides = has_inputs ? window.reordered(n.integers(2)) : window.sizes("strides");
  const WindowPadding padding = window.padding();
  const Value x = window.images(0);
  if (n.type().starts_with("Avg")) return window.from_weft(avg_pool(x, size, strides, padding));
  if (size.size() == 4 && size[3] > 1 && size == std::vector<Dim>{1, 1, 1, size[3]} && strides == size &&
      !padding.is_explicit())
    return window.from_weft(pool_channels(x, size[3]));
  return window.from_weft(cast(max_pool(as_floats(x), size, strides, padding), x.dtype()));
}

inline void add_window_ops(const Rows& rows) {
  rows.add({"Conv2D", "Conv3D", "DepthwiseConv2dNative"}, &convolve_images);
  rows.add({"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"}, &convolve_back);
  rows.add({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2"}, &pool_windows);
  rows.add({"DepthToSpace", "SpaceToDepth"}, [](const TfNode& n) {
    const Window window(n);
    const MoveBlocks move{n.type() == "DepthToSpace", n.attr<Dim>("block_size")};
    return window.from_weft(rearranged({window.images(0)}, [&](const std::vector<Value>& images) {
      return add_typed("move of blocks", move, element_dtypes, images);
    }));
  });
}

}  // namespace weft::detail::imports
