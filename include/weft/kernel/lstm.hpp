#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/formula/vector_math.hpp"
#include "weft/kernel/channels.hpp"
#include "weft/kernel/gemm_packed.hpp"
#include "weft/kernel/thread_pool.hpp"

namespace weft::detail::inline WEFT_ISA {

/// All steps of a plain LSTM layer, forward or backward. The recurrent weights are packed once, and each thread takes
/// some sequences through all their steps. Sequences are `[time, batch, width]`, and the gates are i, j, f, o.
template <class T> class LstmKernel {
 public:
  /// What both directions read: `[units, 4 * units]` weights, the first `c`, and null or `[time, batch]` flags of which
  /// each sequence's true ones come first.
  struct Layer {
    const T* weights;
    const T* first_c;
    const bool* live;
  };

  /// `products` is each input times its weights. `gates` and `cs` are kept for the gradient.
  struct Forward {
    const T *products, *bias, *first_h;
    T *hs, *last_c, *last_h, *gates, *cs;
  };

  /// It takes the gradients of `hs` and of the last state, and gives those of the `products` and of the first state.
  struct Backward {
    const T *gates, *cs, *of_hs, *of_last_c, *of_last_h;
    T *of_products, *of_c, *of_h;
  };

  LstmKernel(std::size_t steps, std::size_t batch, std::size_t units, std::size_t threads)
      : steps_(steps),
        batch_(batch),
        units_(units),
        parts_(parts_for(2 * static_cast<double>(steps * batch * units * units) / lanes<T>,
                         std::clamp<std::size_t>(batch / 2, 1, threads))) {}

  std::size_t scratch_bytes() const {
    return std::max(PackedMatrix<T>::bytes_for(units_, 4 * units_), PackedMatrix<T>::bytes_for(4 * units_, units_));
  }

  void run(const Layer& layer, const Forward& data, std::byte* scratch, ThreadPool& pool) const {
    const PackedMatrix<T> weights(weights_of(layer), scratch);
    copy_bytes(data.last_c, layer.first_c, batch_ * units_ * sizeof(T));
    copy_bytes(data.last_h, data.first_h, batch_ * units_ * sizeof(T));
    for_each_group(pool, [&](Range group) {
      for (std::size_t step = 0; step < steps_; ++step) {
        const std::size_t first = step * batch_ + group.begin;
        T* const gates = data.gates + first * 4 * units_;
        copy_bytes(gates, data.products + first * 4 * units_, group.size() * 4 * units_ * sizeof(T));
        weights.add_product(Matrix<const T>::row_major(data.last_h + group.begin * units_, group.size(), units_),
                            Matrix<T>::row_major(gates, group.size(), 4 * units_));
        for (std::size_t i = group.begin; i < group.end; ++i) advance(layer, data, step * batch_ + i, i);
      }
    });
  }

  void run(const Layer& layer, const Backward& data, std::byte* scratch, ThreadPool& pool) const {
    const PackedMatrix<T> weights(weights_of(layer).transposed(), scratch);
    copy_bytes(data.of_c, data.of_last_c, batch_ * units_ * sizeof(T));
    copy_bytes(data.of_h, data.of_last_h, batch_ * units_ * sizeof(T));
    for_each_group(pool, [&](Range group) {
      for (std::size_t step = steps_; step-- > 0;) {
        for (std::size_t i = group.begin; i < group.end; ++i) retreat(layer, data, step * batch_ + i, i);
        const T* const of_gates = data.of_products + (step * batch_ + group.begin) * 4 * units_;
        weights.add_product(Matrix<const T>::row_major(of_gates, group.size(), 4 * units_),
                            Matrix<T>::row_major(data.of_h + group.begin * units_, group.size(), units_));
      }
    });
  }

 private:
  Matrix<const T> weights_of(const Layer& layer) const {
    return Matrix<const T>::row_major(layer.weights, units_, 4 * units_);
  }

  template <class Visit> void for_each_group(ThreadPool& pool, const Visit& visit) const {
    constexpr std::size_t group_rows = 12 * tile_rows;
    pool.run(parts_, [&](std::size_t part) {
      const Range mine = share_of(batch_, parts_, part, 2);
      for (std::size_t i = mine.begin; i < mine.end; i += group_rows)
        visit(Range{i, std::min(i + group_rows, mine.end)});
    });
  }

  /// Row `row` of the sequences is a step of sequence `i`.
  [[gnu::flatten]] void advance(const Layer& layer, const Forward& data, std::size_t row, std::size_t i) const {
    const std::size_t n = units_;
    T* const gates = data.gates + row * 4 * n;
    T* const output = data.hs + row * n;
    T* const kept_c = data.cs + row * n;
    T* const c = data.last_c + i * n;
    T* const h = data.last_h + i * n;
    const T* const bias = data.bias;
    if (layer.live != nullptr && !layer.live[row]) {
      std::fill_n(output, n, T{0});
      std::copy_n(c, n, kept_c);
      return;
    }
    // Two short loops overlap their passes better than one long one.
    for_channels<T>(n, [=](auto some) {
      const auto sum = [&](std::size_t gate) { return some.load(gates + gate * n) + some.load(bias + gate * n); };
      const auto in = simd::sigmoid(sum(0));
      const auto fresh = simd::tanh(sum(1));
      const auto forget = simd::sigmoid(sum(2));
      some.store(gates, in);
      some.store(gates + n, fresh);
      some.store(gates + 2 * n, forget);
      some.store(c, forget * some.load(c) + in * fresh);
    });
    for_channels<T>(n, [=](auto some) {
      const auto out = simd::sigmoid(some.load(gates + 3 * n) + some.load(bias + 3 * n));
      const auto next = out * simd::tanh(some.load(c));
      some.store(gates + 3 * n, out);
      some.store(kept_c, some.load(c));
      some.store(h, next);
      some.store(output, next);
    });
  }

  [[gnu::flatten]] void retreat(const Layer& layer, const Backward& data, std::size_t row, std::size_t i) const {
    const std::size_t n = units_;
    T* const of_gates = data.of_products + row * 4 * n;
    if (layer.live != nullptr && !layer.live[row]) {
      std::fill_n(of_gates, 4 * n, T{0});
      return;
    }
    const T* const gates = data.gates + row * 4 * n;
    const T* const c = data.cs + row * n;
    const T* const c_before = row < batch_ ? layer.first_c + i * n : c - batch_ * n;
    const T* const of_output = data.of_hs + row * n;
    T* const of_c = data.of_c + i * n;
    T* const of_h = data.of_h + i * n;
    for_channels<T>(n, [=](auto some) {
      const auto one = some.splat(1);
      const auto in = some.load(gates), fresh = some.load(gates + n);
      const auto forget = some.load(gates + 2 * n), out = some.load(gates + 3 * n);
      const auto squashed = simd::tanh(some.load(c));
      const auto dh = some.load(of_h) + some.load(of_output);
      const auto dc = some.load(of_c) + dh * out * (one - squashed * squashed);
      some.store(of_gates, dc * fresh * in * (one - in));
      some.store(of_gates + n, dc * in * (one - fresh * fresh));
      some.store(of_gates + 2 * n, dc * some.load(c_before) * forget * (one - forget));
      some.store(of_gates + 3 * n, dh * squashed * out * (one - out));
      some.store(of_c, dc * forget);
      some.store(of_h, some.splat(0));
    });
  }

  std::size_t steps_, batch_, units_, parts_;
};

}  // namespace weft::detail::inline WEFT_ISA
