#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/cpu/long_sum.hpp"
#include "weft/backend/cpu/recurrent/gate.hpp"
#include "weft/backend/cpu/recurrent/gru_layer.hpp"
#include "weft/backend/cpu/recurrent/step_weights.hpp"
#include "weft/backend/cpu/scratch.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"

namespace weft::detail::inline WEFT_ISA {

/// The gradient of a GRU layer.
template <class T> class GruBackward {
 public:
  /// It takes the gradients of the layer's results and what the forward pass left, and gives the gradients of the
  /// layer's inputs. `of_xs` may be null, and so may all of `of_variables` together.
  struct Data {
    const T *of_hs, *of_last_h, *hs, *saved;
    T *of_xs, *of_first_h;
    GruVariables<T> of_variables;
  };

  GruBackward(const GruLayer& layer, std::size_t threads)
      : layer_(layer),
        parts_(layer.parts<T>(threads)),
        stride_(padded_stride<T>(layer.sum_columns<T>() + layer.units)),
        operand_stride_(padded_stride<T>(layer.inputs + 2 * layer.units + 3)),
        state_stride_(padded_stride<T>(layer.units)),
        total_stride_(padded_stride<T>(layer.sum_columns<T>())),
        totals_size_((layer.inputs + layer.units + 2) * total_stride_),
        x_gates_(shared_.add<T>(StepWeights<T>::size_for(2 * layer.units, layer.inputs))),
        x_candidate_(shared_.add<T>(StepWeights<T>::size_for(layer.units, layer.inputs))),
        h_gates_(shared_.add<T>(StepWeights<T>::size_for(2 * layer.units, layer.units))),
        h_candidate_(shared_.add<T>(StepWeights<T>::size_for(layer.units, layer.units))),
        sums_(own_.add<T>(layer.chunk_rows() * stride_)),
        operands_(own_.add<T>(layer.chunk_rows() * operand_stride_)),
        of_h_(own_.add<T>(layer.group_rows() * state_stride_)),
        totals_(own_.add<T>(totals_size_)),
        long_sum_(own_.add<std::byte>(LongSum<T>::bytes_for(totals_size_, layer.steps * layer.batch))) {}

  std::size_t scratch_bytes() const { return shared_.bytes() + parts_ * own_.bytes(); }

  void run(const GruInputs<T>& in, const Data& data, std::byte* scratch, ThreadPool& pool) const {
    const GruWeights<const T> weights = layer_.by_use(in.variables);
    const auto back = [&](const Matrix<const T>& some, const ScratchArray<T>& panels, bool is_needed) {
      const Matrix<const T> backwards = some.transposed();
      return StepWeights<T>(backwards, is_needed ? StepWeights<T>::pack(backwards, panels.in(scratch), pool) : nullptr,
                            pool);
    };
    const bool of_xs = data.of_xs != nullptr, of_variables = data.of_variables.biases[0] != nullptr;
    const Pass pass{in,
                    data,
                    back(weights.x_gates, x_gates_, of_xs),
                    back(weights.x_candidate, x_candidate_, of_xs),
                    back(weights.h_gates, h_gates_, true),
                    back(weights.h_candidate, h_candidate_, true)};
    copy_bytes(data.of_first_h, data.of_last_h, layer_.batch * layer_.units * sizeof(T));
    pool.run(parts_, [&](std::size_t part) {
      std::byte* const mine = memory_of(part, scratch);
      if (of_variables) std::fill_n(totals_.in(mine), totals_size_, T{0});
      LongSum<T> sum(totals_.in(mine), totals_size_, long_sum_.in(mine));
      for_each_chunk(layer_.steps, layer_.batch, share_of(layer_.batch, parts_, part, 2), true,
                     [&](const Chunk& chunk) {
                       retreat(pass, chunk, mine);
                       if (of_variables) {
                         sum.before_block();
                         add_to_totals(pass, chunk, mine);
                       }
                       if (of_xs) pass_to_inputs(pass, chunk, mine);
                     });
      sum.finish();
    });
    if (of_variables) gather_totals(layer_.by_use(data.of_variables), scratch);
  }

 private:
  using V = Batch<T>;

  /// The weights are transposed.
  struct Pass {
    const GruInputs<T>& in;
    const Data& data;
    StepWeights<T> x_gates, x_candidate, h_gates, h_candidate;
  };

  std::byte* memory_of(std::size_t part, std::byte* scratch) const {
    return scratch + shared_.bytes() + part * own_.bytes();
  }

  const T* h_before(const Pass& pass, std::size_t row) const {
    return row < layer_.batch ? pass.in.first_h + row * layer_.units
                              : pass.data.hs + (row - layer_.batch) * layer_.units;
  }

  /// Takes the gradient of the state back through a chunk. Each row of `sums_` gets the gradients of the gates' sums,
  /// of the candidate's sum, and then of the reset gate's product.
  void retreat(const Pass& pass, const Chunk& chunk, std::byte* mine) const {
    const std::size_t n = layer_.units, group = chunk.sequences.size(), third = layer_.sum_columns<T>();
    T* const of_h = of_h_.in(mine);
    T* const carried = pass.data.of_first_h + chunk.sequences.begin * n;
    for (std::size_t i = 0; i < group; ++i) std::copy_n(carried + i * n, n, of_h + i * state_stride_);
    for (std::size_t step = chunk.steps.size(); step-- > 0;) {
      T* const sums = sums_.in(mine) + step * group * stride_;
      const std::size_t first = chunk.row(step * group);
      for (std::size_t i = 0; i < group; ++i)
        through_blend(pass, first + i, of_h + i * state_stride_, sums + i * stride_);
      if (layer_.reset_after) {
        pass.h_candidate.multiply(sums + third, stride_, group, of_h, state_stride_, true);
      } else {
        pass.h_candidate.multiply(sums + layer_.candidate_at<T>(), stride_, group, sums + third, stride_, false);
        for (std::size_t i = 0; i < group; ++i)
          through_reset(pass, first + i, of_h + i * state_stride_, sums + i * stride_);
      }
      pass.h_gates.multiply(sums, stride_, group, of_h, state_stride_, true);
    }
    for (std::size_t i = 0; i < group; ++i) std::copy_n(of_h + i * state_stride_, n, carried + i * n);
  }

  void through_blend(const Pass& pass, std::size_t row, T* of_h, T* of_sums) const {
    if (!pass.in.is_live(row)) return void(std::fill_n(of_sums, stride_, T{0}));
    const GruLayer layer = layer_;
    const std::size_t n = layer.units;
    const T* const saved = pass.data.saved + row * gru_saved * n;
    const T* const of_output = pass.data.of_hs + row * n;
    const T* const h = h_before(pass, row);
    for_whole_vectors<T>(n, [=](auto some) WEFT_FLATTEN {
      const Gate<V> update{some.load(saved + saved_update * n)};
      const V candidate = some.load(saved + saved_candidate * n), fresh = simd::tanh(candidate);
      const V dh = some.load(of_h) + some.load(of_output);
      const V dc = keep_zero(dh, dh * (some.splat(1) - update.value()) * simd::tanh_slope(candidate, fresh));
      some.store(of_sums + layer.update_at(), keep_zero(dh, dh * (some.load(h) - fresh) * update.slope()));
      some.store(of_sums + layer.candidate_at<T>(), dc);
      some.store(of_h, keep_zero(dh, dh * update.value()));
      if (!layer.reset_after) return;
      const Gate<V> reset{some.load(saved + saved_reset * n)};
      some.store(of_sums + layer.reset_at(), keep_zero(dc, dc * some.load(saved + saved_state * n) * reset.slope()));
      some.store(of_sums + layer.sum_columns<T>(), keep_zero(dc, dc * reset.value()));
    });
  }

  /// For a reset gate that comes before the state's product.
  void through_reset(const Pass& pass, std::size_t row, T* of_h, T* of_sums) const {
    if (!pass.in.is_live(row)) return;
    const T* const gates = pass.data.saved + (row * gru_saved + saved_reset) * layer_.units;
    const T* const h = h_before(pass, row);
    const T* const of_product = of_sums + layer_.sum_columns<T>();
    for_whole_vectors<T>(layer_.units, [=, of_reset = of_sums + layer_.reset_at()](auto some) WEFT_FLATTEN {
      const Gate<V> reset{some.load(gates)};
      const V slope = some.load(of_product);
      some.store(of_reset, keep_zero(slope, slope * some.load(h) * reset.slope()));
      some.add(of_h, keep_zero(slope, slope * reset.value()));
    });
  }

  /// The totals have a row for each input, one for the input's bias, and then the same for the state.
  void add_to_totals(const Pass& pass, const Chunk& chunk, std::byte* mine) const {
    const std::size_t n = layer_.units, inputs = layer_.inputs, candidate = layer_.candidate_at<T>();
    const std::size_t h_at = inputs + 1, reset_h_at = h_at + n + 1, columns = layer_.sum_columns<T>();
    for (std::size_t i = 0; i < chunk.rows(); ++i) {
      const std::size_t row = chunk.row(i);
      T* const operands = operands_.in(mine) + i * operand_stride_;
      if (!pass.in.is_live(row)) {
        std::fill_n(operands, operand_stride_, T{0});  // padding may hold NaN
        continue;
      }
      *std::copy_n(pass.in.xs + row * inputs, inputs, operands) = 1;
      *std::copy_n(h_before(pass, row), n, operands + h_at) = 1;
      if (!layer_.reset_after)
        *std::copy_n(pass.data.saved + (row * gru_saved + saved_state) * n, n, operands + reset_h_at) = 1;
    }
    const auto add = [&](std::size_t operand, std::size_t slope, const Matrix<T>& to) {
      Panels<T>::of_rows(sums_.in(mine) + slope, stride_)
          .multiply({operands_.in(mine) + operand, to.rows, chunk.rows(), 1, operand_stride_}, to, true);
    };
    const Matrix<T> totals{totals_.in(mine), reset_h_at, columns, total_stride_, 1};
    add(0, 0, totals.block(0, 0, reset_h_at, candidate));
    add(0, candidate, totals.block(0, candidate, h_at, columns - candidate));
    add(layer_.reset_after ? h_at : reset_h_at, layer_.reset_after ? columns : candidate,
        totals.block(h_at, candidate, n + 1, columns - candidate));
  }

  void pass_to_inputs(const Pass& pass, const Chunk& chunk, std::byte* mine) const {
    T* const rows = operands_.in(mine);
    pass.x_gates.multiply(sums_.in(mine), stride_, chunk.rows(), rows, operand_stride_, false);
    pass.x_candidate.multiply(sums_.in(mine) + layer_.candidate_at<T>(), stride_, chunk.rows(), rows, operand_stride_,
                              true);
    for (std::size_t i = 0; i < chunk.rows(); ++i)
      std::copy_n(rows + i * operand_stride_, layer_.inputs, pass.data.of_xs + chunk.row(i) * layer_.inputs);
  }

  void gather_totals(const GruWeights<T>& of, std::byte* scratch) const {
    T* const totals = totals_.in(memory_of(0, scratch));
    for (std::size_t part = 1; part < parts_; ++part) {
      const T* const more = totals_.in(memory_of(part, scratch));
      for_whole_vectors<T>(totals_size_, [=](auto some) { some.add(totals, some.load(more)); });
    }
    const auto deliver = [&](std::size_t row, std::size_t column, const Matrix<T>& kernel, T* bias) {
      const T* const from = totals + row * total_stride_ + column;
      for (std::size_t i = 0; i < kernel.rows; ++i)
        std::copy_n(from + i * total_stride_, kernel.columns, kernel.at(i, 0));
      if (bias != nullptr) std::copy_n(from + kernel.rows * total_stride_, kernel.columns, bias);
    };
    deliver(0, 0, of.x_gates, of.x_gates_bias);
    deliver(0, layer_.candidate_at<T>(), of.x_candidate, of.x_candidate_bias);
    deliver(layer_.inputs + 1, 0, of.h_gates, of.h_gates_bias);
    deliver(layer_.inputs + 1, layer_.candidate_at<T>(), of.h_candidate, of.h_candidate_bias);
  }

  GruLayer layer_;
  std::size_t parts_, stride_, operand_stride_, state_stride_, total_stride_, totals_size_;
  /// The memory of all threads, and that of each.
  ScratchLayout shared_, own_;
  ScratchArray<T> x_gates_, x_candidate_, h_gates_, h_candidate_;
  ScratchArray<T> sums_, operands_, of_h_, totals_;
  ScratchArray<std::byte> long_sum_;
};

}  // namespace weft::detail::inline WEFT_ISA
