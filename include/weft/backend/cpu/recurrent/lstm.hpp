#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/convolution/channels.hpp"
#include "weft/backend/cpu/gemm/gemm_packed.hpp"
#include "weft/backend/cpu/long_sum.hpp"
#include "weft/backend/cpu/recurrent/chunks.hpp"
#include "weft/backend/cpu/recurrent/lstm_gates.hpp"
#include "weft/backend/cpu/recurrent/step_weights.hpp"
#include "weft/backend/cpu/thread_pool.hpp"

namespace weft::detail::inline WEFT_ISA {

/// All steps of a plain LSTM layer, forward or backward. Sequences are `[time, batch, width]`.
template <class T> class LstmKernel {
 public:
  struct Sizes {
    std::size_t steps, batch, inputs, units;
  };

  /// What both directions read. `weights` is `[inputs + units, 4 * units]`. `live` is null, or `[time, batch]` flags of
  /// which each sequence's true ones come first.
  struct Layer {
    const T *xs, *weights, *bias, *first_c, *first_h;
    const bool* live;
  };

  /// `gates` and `cs` are kept for the gradient. `packed` has the panels of the `blocks`, or nulls.
  struct Forward {
    T *hs, *last_c, *last_h, *gates, *cs;
    std::array<const T*, 2> packed;
  };

  /// It takes the forward pass and the gradients of its results, and gives those of the layer's inputs. `of_xs` may be
  /// null, and so may `of_weights` and `of_bias` together.
  struct Backward {
    const T *of_hs, *of_last_c, *of_last_h, *hs, *gates, *cs;
    T *of_xs, *of_weights, *of_bias, *of_c, *of_h;
  };

  LstmKernel(const Sizes& sizes, bool is_backward, std::size_t threads)
      : steps_(sizes.steps),
        batch_(sizes.batch),
        inputs_(sizes.inputs),
        units_(sizes.units),
        operands_(inputs_ + units_ + 1),
        sum_stride_(padded_stride<T>(4 * units_)),
        operand_stride_(padded_stride<T>(operands_)),
        parts_(parts_for(2 * static_cast<double>(steps_ * batch_ * operands_ * units_) / lanes<T>,
                         std::clamp<std::size_t>(batch_ / 2, 1, threads))),
        chunk_rows_(std::min(steps_ * batch_, most_chunk_rows)),
        input_panels_(is_backward ? Panels<T>::size_for(4 * units_, inputs_)
                                  : Panels<T>::size_for(inputs_, 4 * units_)),
        panels_(input_panels_ +
                (is_backward ? Panels<T>::size_for(4 * units_, units_) : Panels<T>::size_for(units_, 4 * units_))),
        part_size_(chunk_rows_ * (sum_stride_ + operand_stride_) +
                   (is_backward ? operands_ * sum_stride_ +
                                      LongSum<T>::bytes_for(operands_ * sum_stride_, steps_ * batch_) / sizeof(T)
                                : 0)) {}

  std::size_t scratch_bytes() const { return (panels_ + parts_ * part_size_) * sizeof(T); }
  /// Of the forward pass.
  double flops() const {
    return 8 * static_cast<double>(steps_ * batch_) * static_cast<double>((inputs_ + units_) * units_);
  }

  /// The input's weights and the state's.
  std::array<WeightBlock, 2> blocks() const {
    return {{{0, inputs_, 4 * units_, 4 * units_}, {inputs_ * 4 * units_, units_, 4 * units_, 4 * units_}}};
  }

  void run(const Layer& layer, const Forward& data, std::byte* scratch, ThreadPool& pool) const {
    auto* const memory = reinterpret_cast<T*>(scratch);
    const auto prepare = [&](std::size_t block, T* panels) {
      const In weights = blocks()[block].in(layer.weights);
      const bool packs = data.packed[block] == nullptr && steps_ * batch_ > 2;
      return StepWeights<T>(weights, packs ? StepWeights<T>::pack(weights, panels, pool) : data.packed[block], pool);
    };
    const StepWeights<T> for_x = prepare(0, memory), for_h = prepare(1, memory + input_panels_);
    copy_bytes(data.last_c, layer.first_c, batch_ * units_ * sizeof(T));
    copy_bytes(data.last_h, layer.first_h, batch_ * units_ * sizeof(T));
    pool.run(parts_, [&](std::size_t part) {
      const Work work = work_of(memory, part);
      for_each_chunk(steps_, batch_, share_of(batch_, parts_, part, 2), false, [&](const Chunk& chunk) {
        const std::size_t group = chunk.sequences.size();
        for (std::size_t i = 0; i < chunk.rows(); ++i)
          std::copy_n(layer.xs + chunk.row(i) * inputs_, inputs_, work.operands + i * operand_stride_);
        for_x.multiply(work.operands, operand_stride_, chunk.rows(), work.sums, sum_stride_, false);
        for (std::size_t first = 0; first < chunk.rows(); first += group) {
          T* const sums = work.sums + first * sum_stride_;
          const bool in_reverse = (chunk.steps.begin + first / group) % 2 == 1;
          for_h.multiply(data.last_h + chunk.sequences.begin * units_, units_, group, sums, sum_stride_, true,
                         in_reverse);
          for (std::size_t i = 0; i < group; ++i)
            advance(layer, data, chunk.row(first) + i, chunk.sequences.begin + i, sums + i * sum_stride_);
        }
      });
    });
  }

  void run(const Layer& layer, const Backward& data, std::byte* scratch, ThreadPool& pool) const {
    auto* const memory = reinterpret_cast<T*>(scratch);
    const auto to_x = Panels<T>::pack(
        blocks()[0].in(layer.weights).block(0, 0, data.of_xs ? inputs_ : 0, 4 * units_).transposed(), memory);
    const auto to_h = Panels<T>::pack(blocks()[1].in(layer.weights).transposed(), memory + input_panels_);
    copy_bytes(data.of_c, data.of_last_c, batch_ * units_ * sizeof(T));
    copy_bytes(data.of_h, data.of_last_h, batch_ * units_ * sizeof(T));
    pool.run(parts_, [&](std::size_t part) {
      const Work work = work_of(memory, part);
      if (data.of_weights) std::fill_n(work.totals, operands_ * sum_stride_, T{0});
      LongSum<T> sum(work.totals, operands_ * sum_stride_,
                     reinterpret_cast<std::byte*>(work.totals + operands_ * sum_stride_));
      for_each_chunk(steps_, batch_, share_of(batch_, parts_, part, 2), true, [&](const Chunk& chunk) {
        const std::size_t group = chunk.sequences.size();
        for (std::size_t end = chunk.rows(); end > 0; end -= group) {
          T* const sums = work.sums + (end - group) * sum_stride_;
          for (std::size_t i = 0; i < group; ++i)
            retreat(layer, data, chunk.row(end - group) + i, chunk.sequences.begin + i, sums + i * sum_stride_);
          to_h.multiply(sums_of<const T>(sums, group),
                        Out::row_major(data.of_h + chunk.sequences.begin * units_, group, units_), true);
        }
        if (data.of_weights) {
          sum.before_block();
          add_weight_gradient(layer, data, chunk, work);
        }
        if (!data.of_xs) return;
        to_x.multiply(sums_of<const T>(work.sums, chunk.rows()),
                      {work.operands, chunk.rows(), round_up(inputs_, lanes<T>), operand_stride_, 1}, false);
        for (std::size_t i = 0; i < chunk.rows(); ++i)
          std::copy_n(work.operands + i * operand_stride_, inputs_, data.of_xs + chunk.row(i) * inputs_);
      });
      sum.finish();
    });
    if (data.of_weights) gather_totals(data, memory);
  }

 private:
  using In = Matrix<const T>;
  using Out = Matrix<T>;

  /// What one thread works in. For each row of a chunk there are the gates' sums or their gradients, and the operands
  /// `[x, h, 1]`. `totals` is the gradient of the weights, with that of the bias as its last row.
  struct Work {
    T *sums, *operands, *totals;
  };

  Work work_of(T* memory, std::size_t part) const {
    T* const sums = memory + panels_ + part * part_size_;
    return {sums, sums + chunk_rows_ * sum_stride_, sums + chunk_rows_ * (sum_stride_ + operand_stride_)};
  }

  template <class U = T> Matrix<U> sums_of(T* sums, std::size_t rows) const {
    return {sums, rows, 4 * units_, sum_stride_, 1};
  }

  static bool is_live(const Layer& layer, std::size_t row) { return layer.live == nullptr || layer.live[row]; }

  void add_weight_gradient(const Layer& layer, const Backward& data, const Chunk& chunk, const Work& work) const {
    for (std::size_t i = 0; i < chunk.rows(); ++i) {
      const std::size_t row = chunk.row(i);
      T* const operands = work.operands + i * operand_stride_;
      if (is_live(layer, row)) {
        const T* const h_before = row < batch_ ? layer.first_h + row * units_ : data.hs + (row - batch_) * units_;
        *std::copy_n(h_before, units_, std::copy_n(layer.xs + row * inputs_, inputs_, operands)) = 1;
      } else {
        std::fill_n(operands, operands_, T{0});  // padding may hold NaN
      }
    }
    Panels<T>::of_rows(work.sums, sum_stride_)
        .multiply({work.operands, operands_, chunk.rows(), 1, operand_stride_}, sums_of(work.totals, operands_), true);
  }

  void gather_totals(const Backward& data, T* memory) const {
    const std::size_t width = 4 * units_;
    for (std::size_t row = 0; row < operands_; ++row) {
      T* const out = row + 1 < operands_ ? data.of_weights + row * width : data.of_bias;
      std::copy_n(work_of(memory, 0).totals + row * sum_stride_, width, out);
      for (std::size_t part = 1; part < parts_; ++part) {
        const T* const more = work_of(memory, part).totals + row * sum_stride_;
        for_channels<T>(width, [=](auto some) { some.add(out, some.load(more)); });
      }
    }
  }

  /// Row `row` of the sequences is a step of sequence `i`.
  void advance(const Layer& layer, const Forward& data, std::size_t row, std::size_t i, const T* sums) const {
    const std::size_t n = units_;
    T* const c = data.last_c + i * n;
    T* const h = data.last_h + i * n;
    if (is_live(layer, row))
      return lstm_gates(n, sums, layer.bias, data.gates + row * 4 * n, c, h, data.cs + row * n, data.hs + row * n);
    std::fill_n(data.hs + row * n, n, T{0});
    std::fill_n(data.gates + row * 4 * n, 4 * n, T{0});
    std::copy_n(c, n, data.cs + row * n);
  }

  void retreat(const Layer& layer, const Backward& data, std::size_t row, std::size_t i, T* of_sums) const {
    const std::size_t n = units_;
    if (!is_live(layer, row)) return void(std::fill_n(of_sums, 4 * n, T{0}));
    const T* const c = data.cs + row * n;
    const T* const c_before = row < batch_ ? layer.first_c + i * n : c - batch_ * n;
    lstm_gate_gradients(n, data.gates + row * 4 * n, c, c_before, data.of_hs + row * n, data.of_c + i * n,
                        data.of_h + i * n, of_sums);
  }

  std::size_t steps_, batch_, inputs_, units_, operands_;
  std::size_t sum_stride_, operand_stride_, parts_, chunk_rows_;
  std::size_t input_panels_, panels_, part_size_;
};

}  // namespace weft::detail::inline WEFT_ISA
