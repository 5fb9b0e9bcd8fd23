#pragma once
#include <weft/weft.hpp>
#include <xtensor/generators/xbuilder.hpp>

#include <algorithm>

/// A convolution and its two gradients, one product at a time.
struct NaiveConvolution {
  using Doubles = xt::xarray<double>;

  NaiveConvolution(const Doubles& x, const Doubles& w, const Doubles& g, const weft::nn::ConvolutionOptions& options,
                   bool depthwise)
      : y(xt::zeros<double>(g.shape())), dx(xt::zeros<double>(x.shape())), dw(xt::zeros<double>(w.shape())) {
    const weft::Shape in(x.shape()), filter(w.shape()), out(g.shape());
    const auto source = [&](int axis, weft::Dim position, weft::Dim tap) {
      const weft::Dim stride = axis == 1 ? options.strides.height() : options.strides.width();
      const weft::Dim dilation = axis == 1 ? options.dilations.height() : options.dilations.width();
      if (options.padding.is_explicit())
        return position * stride + tap * dilation -
               options.padding.per_axis(2)[static_cast<std::size_t>(axis - 1)].before;
      const weft::Dim padding = (out[axis] - 1) * stride + (filter[axis - 1] - 1) * dilation + 1 - in[axis];
      return position * stride + tap * dilation - std::max<weft::Dim>(padding, 0) / 2;
    };
    const weft::Dim channels = filter[2];
    const weft::Dim width = filter[3];
    const double *xs = x.data(), *ws = w.data(), *gs = g.data();
    double *to_y = y.data(), *to_dx = dx.data(), *to_dw = dw.data();
    for (weft::Dim pixel = 0; pixel < out[0] * out[1] * out[2]; ++pixel) {
      for (weft::Dim tap = 0; tap < filter[0] * filter[1]; ++tap) {
        const weft::Dim row = source(1, pixel / out[2] % out[1], tap / filter[1]);
        const weft::Dim column = source(2, pixel % out[2], tap % filter[1]);
        if (row < 0 || row >= in[1] || column < 0 || column >= in[2]) continue;
        const weft::Dim from = ((pixel / out[2] / out[1] * in[1] + row) * in[2] + column) * channels;
        const weft::Dim to = pixel * out[3];
        const weft::Dim weights = tap * channels * width;
        for (weft::Dim k = 0; k < channels * width; ++k) {
          const weft::Dim image = from + k / width, weight = weights + k, feature = to + (depthwise ? k : k % width);
          to_y[feature] += xs[image] * ws[weight];
          to_dx[image] += gs[feature] * ws[weight];
          to_dw[weight] += xs[image] * gs[feature];
        }
      }
    }
  }

  Doubles y, dx, dw;
};
