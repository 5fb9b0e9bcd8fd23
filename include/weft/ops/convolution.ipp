#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <type_traits>

#include "weft/backend/cpu/convolution/convolution_filter.hpp"
#include "weft/backend/cpu/convolution/convolution_patches.hpp"
#include "weft/backend/cpu/convolution/convolution_sparse.hpp"
#include "weft/backend/cpu/convolution/depthwise.hpp"
#include "weft/backend/cpu/convolution/volume.hpp"
#include "weft/backend/cpu/convolution/winograd.hpp"
#include "weft/backend/cpu/elementwise/finite.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/convolution.hpp"
#include "weft/ops/transpose.hpp"

namespace weft {

namespace detail {

inline namespace WEFT_ISA {

template <class T, class Filter> struct ConvolutionKernels;

template <class T> struct ConvolutionKernels<T, DenseFilter> {
  static constexpr std::array names{"Conv2DBackpropInput", "Conv2DBackpropFilter", "Conv2D"};

  /// `packs` asks for a preparation of the filter.
  static Call lower(ConvolutionRole role, const ConvolutionSizes& sizes, std::size_t threads, bool is_gradient,
                    bool packs) {
    const bool of_filter = role == filter_role, transposed = role == images_role;
    const bool transforms = suits_winograd(sizes,
                                           of_filter    ? std::max(sizes.in_channels, sizes.out_channels)
                                           : transposed ? sizes.out_channels
                                                        : sizes.in_channels,
                                           packs);
    const std::array counts{sizes.window.input_pixels() * sizes.in_channels, sizes.filter_size(),
                            sizes.window.output_pixels() * sizes.out_channels};
    Call dense = of_filter ? filter_product(sizes, threads, transforms)
                           : window_product(sizes, transposed, threads, transforms, packs);
    if (!is_gradient || role == features_role || !SparseGradients<T>::suits(sizes)) return dense;
    const SparseGradients<T> sparse(sizes, threads);
    const auto run = [dense, sparse, of_filter, others = counts[of_filter ? images_role : filter_role],
                      dense_speed = transforms ? 2U : 1U](const Frame& frame) {
      // A zero that is skipped would hide a NaN that it multiplies.
      if (!sparse.pays_for(frame.input<T>(of_filter ? 1 : 0), dense_speed) ||
          !all_finite(frame.input<T>(of_filter ? 0 : 1), others, frame.pool))
        return dense.run(frame);
      const auto pass = of_filter ? &SparseGradients<T>::of_filter : &SparseGradients<T>::of_images;
      (sparse.*pass)(frame.input<T>(0), frame.input<T>(1), frame.output<T>(), frame.scratch, frame.pool);
    };
    return {run, std::max(dense.scratch_bytes, sparse.scratch_bytes())};
  }

  /// Winograd's transform mixes pixels, which spreads a NaN and turns an infinity into one. So if a result is not
  /// finite, the plain product computes all of them again, here and in `window_product`.
  static Call filter_product(const ConvolutionSizes& sizes, std::size_t threads, bool transforms) {
    const FilterProduct<T> plain(sizes, threads);
    const auto fast = transforms ? std::optional(WinogradFilterProduct<T>(sizes, threads)) : std::nullopt;
    const auto run = [plain, fast](const Frame& frame) {
      const T *images = frame.input<T>(0), *features = frame.input<T>(1);
      if (fast && fast->run(images, features, frame.output<T>(), frame.scratch, frame.pool)) return;
      plain.run(images, features, frame.output<T>(), frame.scratch, frame.pool);
    };
    return {run, std::max(plain.scratch_bytes(), fast ? fast->scratch_bytes() : 0)};
  }

  static Call window_product(const ConvolutionSizes& sizes, bool transposed, std::size_t threads, bool transforms,
                             bool packs) {
    WindowProduct<T> plain(sizes, transposed, threads);
    auto fast = transforms ? std::optional(WinogradProduct<T>(sizes, transposed, threads)) : std::nullopt;
    Call call;
    if (packs) fast ? pack_once(*fast, call) : pack_once(plain, call);
    if (packs && !fast) call.unread_inputs = {1};
    call.run = [plain, fast, packs, channels = sizes.out_channels](const Frame& frame) {
      const T *source = frame.input<T>(0), *filter = frame.input<T>(packs ? 2 : 1);
      const Epilogue<T> epilogue(frame, channels);
      if (fast && fast->run(source, filter, frame.output<T>(), frame.scratch, frame.pool, epilogue)) return;
      plain.run(source, fast ? frame.input<T>(1) : filter, frame.output<T>(), frame.scratch, frame.pool, epilogue);
    };
    call.scratch_bytes = std::max(plain.scratch_bytes(), fast ? fast->scratch_bytes() : 0);
    call.epilogue_columns = transposed ? 0 : Epilogue<T>::offered_for(sizes.out_channels);
    return call;
  }

  /// For a filter that is the transpose of `stored`, which has PyTorch's layout.
  static Call patch_product(const ConvolutionSizes& sizes, std::size_t threads, Edge stored) {
    const PatchProduct<T> product(sizes, threads);
    const auto run = [product, channels = sizes.out_channels](const Frame& frame) {
      product.run(frame.input<T>(0), frame.input<T>(2), frame.output<T>(), frame.scratch, frame.pool,
                  Epilogue<T>(frame, channels));
    };
    return {.run = run,
            .scratch_bytes = product.scratch_bytes(),
            .unread_inputs = {1},
            .viewed_source = stored,
            .epilogue_columns = Epilogue<T>::offered_for(sizes.out_channels)};
  }

  template <class Product> static void pack_once(Product& product, Call& call) {
    const auto pack = [product](const Frame& frame) { product.pack(frame.input<T>(0), frame.output<T>()); };
    call.preparations.push_back({1, product.packed_size(), product.packed_layout(), pack});
    product.take_packed();
  }
};

template <class T> struct ConvolutionKernels<T, DepthwiseFilter> {
  static constexpr std::array names{"DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter",
                                    "DepthwiseConv2dNative"};

  static Call lower(ConvolutionRole role, const ConvolutionSizes& sizes, std::size_t threads, bool /*is_gradient*/,
                    bool /*packs*/) {
    const Depthwise<T> kernel(sizes, threads);
    const std::size_t channels = sizes.in_channels * sizes.out_channels;
    const auto run = [kernel, role, channels](const Frame& frame) {
      const T *first = frame.input<T>(0), *second = frame.input<T>(1);
      T* const out = frame.output<T>();
      if (role == images_role) return kernel.image_gradient(first, second, out, frame.scratch, frame.pool);
      if (role == filter_role) return kernel.filter_gradient(first, second, out, frame.scratch, frame.pool);
      kernel.features(first, second, out, frame.scratch, frame.pool, Epilogue<T>(frame, channels));
    };
    return {.run = run,
            .scratch_bytes = kernel.scratch_bytes(),
            .epilogue_columns = role == features_role ? Epilogue<T>::offered_for(channels) : 0};
  }
};

/// Runs the kernel for images on rearranged copies of the volumes and the filter; see `DepthTaps`.
template <class T> struct ConvolutionKernels<T, VolumeFilter> {
  static constexpr std::array names{"Conv3DBackpropInputV2", "Conv3DBackpropFilterV2", "Conv3D"};

  static Call lower(ConvolutionRole role, const WindowAxis& depth, const ConvolutionSizes& slices, std::size_t threads,
                    bool is_gradient) {
    const DepthTaps<T> taps(depth, slices, threads);
    const Call planar = ConvolutionKernels<T, DenseFilter>::lower(role, taps.sizes(), threads, is_gradient, false);
    const auto run = [taps, planar, role](const Frame& frame) {
      T* const images = reinterpret_cast<T*>(frame.scratch);
      T* const filter = reinterpret_cast<T*>(frame.scratch + taps.image_bytes());
      // The tensors of the kernel for images, by role. The features need no copy.
      std::array<void*, 3> tensors{images, filter, frame.output<T>()};
      std::array<int, 2> inputs{};
      for (std::size_t i = 0; i < 2; ++i) {
        inputs[i] = convolution_inputs[role][i];
        if (inputs[i] == images_role) taps.unfold(frame.input<T>(i), images, frame.pool);
        if (inputs[i] == filter_role) taps.join_filter(frame.input<T>(i), filter);
        if (inputs[i] == features_role) tensors[features_role] = const_cast<T*>(frame.input<T>(i));
      }
      const int output = role;
      Frame on_copies = frame;
      on_copies.addresses = tensors.data();
      on_copies.inputs = inputs.data();
      on_copies.outputs = &output;
      on_copies.scratch += taps.image_bytes() + taps.filter_bytes();
      planar.run(on_copies);
      if (role == images_role) taps.fold(images, frame.output<T>(), frame.pool);
      if (role == filter_role) taps.split_filter(filter, frame.output<T>());
    };
    return {run, taps.image_bytes() + taps.filter_bytes() + planar.scratch_bytes};
  }
};

}  // namespace WEFT_ISA

template <class T, class Filter> class OpFor<Convolution, T, Filter> final : public OpWith<Convolution> {
  using Kernels = ConvolutionKernels<T, Filter>;

 public:
  explicit OpFor(const Convolution& given)
      : OpWith(given, Kernels::names[given.role], {dtype_of<T>}, {.uses = {Use::value, Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override { return {shapes_by_role(inputs)[attrs.role]}; }

  Kernel lower(const Binding& binding) const override {
    const auto [images, filter, features] = shapes_by_role(binding.inputs);
    if (count_of(images) == 0 || count_of(filter) == 0 || count_of(features) == 0)
      return zeros_kernel(binding.outputs[0], dtypes[0]);
    const Shape window = sub_shape(filter, 0, axes);
    const ConvolutionSizes sizes{attrs.slide.over(images, window), static_cast<std::size_t>(filter[-2]),
                                 static_cast<std::size_t>(filter[-1])};
    const bool is_gradient = binding.inputs.size() > 2;
    Call call;
    if constexpr (axes == 3) {
      call = Kernels::lower(attrs.role, attrs.slide.along(0, images, window), sizes, binding.threads(), is_gradient);
    } else {
      const bool packs = !is_gradient && attrs.role != filter_role && binding.is_fixed[1] && !binding.is_fixed[0];
      if constexpr (std::is_same_v<Filter, DenseFilter>) {
        const Edge stored = packs && PatchProduct<T>::suits(sizes) ? filter_by_out_channel(binding) : nullptr;
        if (stored != nullptr) call = Kernels::patch_product(sizes, binding.threads(), stored);
      }
      if (!call.run) call = Kernels::lower(attrs.role, sizes, binding.threads(), is_gradient, packs);
    }
    call.flops = 2 * static_cast<double>(count_of(without_axis(features, -1))) * static_cast<double>(count_of(filter));
    return call;
  }

  void gradient(Backward& backward) const override {
    std::array<Edge, 3> tensors{};
    tensors[attrs.role] = backward.upstream_edge();
    for (std::size_t i = 0; i < 2; ++i) tensors[convolution_inputs[attrs.role][i]] = backward.node().inputs[i];
    for (std::size_t i = 0; i < 2; ++i) {
      if (!backward.wants(i)) continue;
      const ConvolutionRole role = convolution_inputs[attrs.role][i];
      const Edges inputs{tensors[convolution_inputs[role][0]], tensors[convolution_inputs[role][1]], tensors[role]};
      backward.give(
          i, add_node(op_for<T, Filter>(Convolution{role, attrs.is_depthwise, attrs.slide}), inputs, {}).output());
    }
  }

 private:
  static constexpr int axes = std::is_same_v<Filter, VolumeFilter> ? 3 : 2;

  /// The tensor in PyTorch's layout of which the filter is the transpose, or null.
  Edge filter_by_out_channel(const Binding& binding) const {
    const Node& producer = *binding.node.inputs[1]->node;
    const auto* transpose = producer.op->as<Transpose>();
    const bool fits = attrs.role == features_role && transpose != nullptr && transpose->perm == IntegerList{2, 3, 1, 0};
    return fits && binding.has_value(producer.inputs[0]) ? producer.inputs[0] : nullptr;
  }

  std::array<Shape, 3> shapes_by_role(const Shapes& inputs) const {
    std::array<Shape, 3> given;
    given[attrs.role] = inputs.size() > 2 ? inputs[2] : attrs.shape;
    for (std::size_t i = 0; i < 2; ++i) given[convolution_inputs[attrs.role][i]] = inputs[i];
    Shape images = with_spatial_axes(given[images_role], axes);
    Shape filter = with_filter_axes(given[filter_role], axes);
    const Shape features = with_spatial_axes(given[features_role], axes);
    if (images[-1] != filter[-2] && images[-1] != None && filter[-2] != None) {
      fail("images of shape ", images, " and a filter of shape ", filter, " differ in their channels");
    }
    images = images.with(-1, std::max(images[-1], filter[-2]));
    filter = filter.with(-2, images[-1]);
    if (images[0] == None) images = images.with(0, features[0]);
    const Shape window = sub_shape(filter, 0, axes);
    if (attrs.role == images_role && inputs.size() == 2)
      images = attrs.slide.input_shape(images, window, features, attrs.output_padding);
    const Dim channels = attrs.is_depthwise ? size_product(filter[-2], filter[-1]) : filter[-1];
    const Shape result = attrs.slide.output_shape(images, window, channels);
    if (!result.is_compatible_with(features)) {
      fail("convolving shape ", images, " with a filter of shape ", filter, " gives ", result, ", not ", features);
    }
    return {images, filter, result.merge_with(features)};
  }
};

}  // namespace detail

}  // namespace weft
