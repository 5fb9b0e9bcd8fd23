#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/cpu/convolution/convolution.hpp"
#include "weft/backend/cpu/gemm/gemm.hpp"
#include "weft/backend/cpu/scratch.hpp"
#include "weft/backend/cpu/transpose.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Convolves with a filter that lies as `[out channels, in channels, height, width]`, as in PyTorch and ONNX. It copies
/// the pixels of each window into that order, and leaves the filter where it is.
template <class T> class PatchProduct {
 public:
  /// Whether a packed copy of the filter would cost much memory, and the patches little.
  static bool suits(const ConvolutionSizes& sizes) {
    return sizes.filter_size() * sizeof(T) > GemmPlan<T>::large_weights_bytes &&
           sizes.window.output_pixels() <= std::min(GemmPlan<T>::most_passing_rows, sizes.out_channels / 2);
  }

  PatchProduct(const ConvolutionSizes& sizes, std::size_t threads)
      : window_(sizes.window),
        channels_(sizes.in_channels),
        depth_(window_.taps() * channels_),
        gemm_({window_.output_pixels(), sizes.out_channels, depth_, false, true}, threads),
        by_tap_(layout_.add<T>(depth_)),
        patches_(layout_.add<T>(window_.output_pixels() * depth_)) {}

  std::size_t scratch_bytes() const { return layout_.bytes() + gemm_.scratch_bytes(); }

  void run(const T* images, const T* filter, T* out, std::byte* scratch, ThreadPool& pool,
           const Epilogue<T>& epilogue) const {
    T *const by_tap = by_tap_.in(scratch), *const patches = patches_.in(scratch);
    for_each_placement(window_, {0, window_.batch * window_.rows.output}, [&](const Placement& place) {
      if (place.rows.size() * place.columns.size() < window_.taps()) std::fill_n(by_tap, depth_, T{0});
      for (std::size_t i = place.rows.begin; i < place.rows.end; ++i) {
        for (std::size_t j = place.columns.begin; j < place.columns.end; ++j)
          std::copy_n(images + place.source(i, j) * channels_, channels_,
                      by_tap + (i * window_.columns.taps + j) * channels_);
      }
      copy_transposed(by_tap, channels_, window_.taps(), channels_, patches + place.output * depth_, window_.taps());
    });
    gemm_.run(patches, filter, out, scratch + layout_.bytes(), pool, epilogue);
  }

 private:
  SlidingWindow window_;
  std::size_t channels_, depth_;
  Gemm<T> gemm_;
  ScratchLayout layout_;
  ScratchArray<T> by_tap_, patches_;
};

}  // namespace weft::detail::inline WEFT_ISA
