#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/recurrent/gate.hpp"
#include "weft/backend/cpu/recurrent/gru_layer.hpp"
#include "weft/backend/cpu/recurrent/step_weights.hpp"
#include "weft/backend/cpu/scratch.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"

namespace weft::detail::inline WEFT_ISA {

/// All steps of a GRU layer.
template <class T> class GruForward {
 public:
  /// `saved` is for the gradient, and may be null.
  struct Outputs {
    T *hs, *last_h, *saved;
  };

  /// The panels of each of the layer's `blocks`, or nulls.
  using Packed = std::array<const T*, 4>;

  /// Unless it is `given_panels`, each run packs them.
  GruForward(const GruLayer& layer, bool given_panels, std::size_t threads)
      : layer_(layer),
        parts_(layer.parts<T>(threads)),
        column_parts_(parts_ == 1 ? layer.column_parts<T>(threads) : 1),
        packs_(!given_panels && layer.steps * layer.batch > 2),
        stride_(padded_stride<T>(layer.sum_columns<T>())),
        panels_{add_panels(0), add_panels(1), add_panels(2), add_panels(3)},
        xs_(own_.add<T>(layer.chunk_rows() * layer.inputs)),
        sums_(own_.add<T>(layer.chunk_rows() * stride_)),
        products_(own_.add<T>(layer.group_rows() * stride_)),
        gates_(own_.add<T>(layer.group_rows() * gru_saved * layer.units)) {}

  std::size_t scratch_bytes() const { return shared_.bytes() + parts_ * own_.bytes(); }

  void run(const GruInputs<T>& in, const Packed& given, const Outputs& out, std::byte* scratch,
           ThreadPool& pool) const {
    const GruWeights<const T> weights = layer_.by_use(in.variables);
    const auto prepare = [&](const Matrix<const T>& some, std::size_t block) {
      const T* panels =
          packs_ ? StepWeights<T>::pack(some, panels_[block].in(scratch), pool, column_parts_) : given[block];
      return StepWeights<T>(some, panels, pool, column_parts_);
    };
    const StepWeights<T> x_gates = prepare(weights.x_gates, 0), x_candidate = prepare(weights.x_candidate, 1);
    const Recurrence recurrence{in, out, weights, prepare(weights.h_gates, 2), prepare(weights.h_candidate, 3)};
    copy_bytes(out.last_h, in.first_h, layer_.batch * layer_.units * sizeof(T));
    pool.run(parts_, [&](std::size_t part) {
      std::byte* const mine = scratch + shared_.bytes() + part * own_.bytes();
      T* const sums = sums_.in(mine);
      for_each_chunk(
          layer_.steps, layer_.batch, share_of(layer_.batch, parts_, part, 2), false, [&](const Chunk& chunk) {
            const T* const xs = inputs_of(chunk, in.xs, xs_.in(mine));
            x_gates.multiply(xs, layer_.inputs, chunk.rows(), sums, stride_, false);
            x_candidate.multiply(xs, layer_.inputs, chunk.rows(), sums + layer_.candidate_at<T>(), stride_, false);
            for (std::size_t step = 0; step < chunk.steps.size(); ++step)
              advance(recurrence, chunk.steps.begin + step, chunk.sequences,
                      sums + step * chunk.sequences.size() * stride_, mine);
          });
    });
  }

 private:
  using V = Batch<T>;

  struct Recurrence {
    const GruInputs<T>& in;
    const Outputs& out;
    const GruWeights<const T>& weights;
    StepWeights<T> h_gates, h_candidate;
  };

  ScratchArray<T> add_panels(std::size_t index) {
    const WeightBlock block = layer_.blocks()[index];
    return shared_.add<T>(packs_ ? StepWeights<T>::size_for(block.rows, block.columns) : 0);
  }

  /// A chunk's rows of the input, one after another.
  const T* inputs_of(const Chunk& chunk, const T* xs, T* copy) const {
    const std::size_t width = layer_.inputs, group = chunk.sequences.size();
    if (group == layer_.batch) return xs + chunk.row(0) * width;
    for (std::size_t i = 0; i < chunk.rows(); i += group)
      std::copy_n(xs + chunk.row(i) * width, group * width, copy + i * width);
    return copy;
  }

  /// One step of a group of sequences, whose `sums` have the products of the input.
  void advance(const Recurrence& with, std::size_t step, Range group, const T* sums, std::byte* mine) const {
    const std::size_t n = layer_.units, first = step * layer_.batch + group.begin, candidate = layer_.candidate_at<T>();
    const std::size_t rows = group.size(), saved_width = gru_saved * n;
    const bool in_reverse = step % 2 == 1;
    T* const h = with.out.last_h + group.begin * n;
    T* const products = products_.in(mine);
    T* const saved = with.out.saved ? with.out.saved + first * saved_width : gates_.in(mine);
    const auto multiply_candidate = [&](const T* from, std::size_t from_stride) {
      with.h_candidate.multiply(from, from_stride, rows, products + candidate, stride_, false, in_reverse);
    };
    if (layer_.reset_after && in_reverse) multiply_candidate(h, n);
    with.h_gates.multiply(h, n, rows, products, stride_, false, in_reverse);
    if (layer_.reset_after && !in_reverse) multiply_candidate(h, n);
    for (std::size_t i = 0; i < rows; ++i)
      open_gates(with.weights, sums + i * stride_, products + i * stride_, h + i * n, saved + i * saved_width);
    if (!layer_.reset_after) multiply_candidate(saved + saved_state * n, saved_width);
    for (std::size_t i = 0; i < rows; ++i) {
      T* const output = with.out.hs + (first + i) * n;
      if (with.in.is_live(first + i)) {
        blend(with.weights, sums + i * stride_ + candidate, products + i * stride_ + candidate, saved + i * saved_width,
              h + i * n, output);
      } else {
        std::fill_n(output, n, T{0});
        std::fill_n(saved + i * saved_width, saved_width, T{0});
      }
    }
  }

  void open_gates(const GruWeights<const T>& weights, const T* sums, const T* products, const T* h, T* saved) const {
    const std::size_t n = layer_.units, reset_at = layer_.reset_at(), update_at = layer_.update_at();
    const T* const x_bias = weights.x_gates_bias;
    const T* const h_bias = weights.h_gates_bias;
    for_whole_vectors<T>(n, [=](auto some) WEFT_FLATTEN {
      const auto gate = [&](std::size_t at) {
        const V sum = some.load(sums + at) + some.load(x_bias + at) + some.load(products + at);
        return Gate<V>::of(h_bias ? sum + some.load(h_bias + at) : sum);
      };
      const Gate<V> reset = gate(reset_at), update = gate(update_at);
      some.store(saved + saved_reset * n, reset.kept);
      some.store(saved + saved_update * n, update.kept);
      if (!h_bias) some.store(saved + saved_state * n, reset.value() * some.load(h));
    });
  }

  /// Moves `h` on, of which `output` gets a copy.
  void blend(const GruWeights<const T>& weights, const T* sums, const T* products, T* saved, T* h, T* output) const {
    const std::size_t n = layer_.units;
    const T* const x_bias = weights.x_candidate_bias;
    const T* const h_bias = weights.h_candidate_bias;
    for_whole_vectors<T>(n, [=](auto some) WEFT_FLATTEN {
      V of_state = some.load(products);
      if (h_bias) {
        of_state += some.load(h_bias);
        some.store(saved + saved_state * n, of_state);
        of_state *= Gate<V>{some.load(saved + saved_reset * n)}.value();
      }
      const V candidate = some.load(sums) + some.load(x_bias) + of_state;
      const V update = Gate<V>{some.load(saved + saved_update * n)}.value();
      const V next = update * some.load(h) + (some.splat(1) - update) * simd::tanh(candidate);
      some.store(saved + saved_candidate * n, candidate);
      some.store(h, next);
      some.store(output, next);
    });
  }

  GruLayer layer_;
  std::size_t parts_, column_parts_;
  bool packs_;
  std::size_t stride_;
  /// The memory of all threads, and that of each.
  ScratchLayout shared_, own_;
  std::array<ScratchArray<T>, 4> panels_;
  ScratchArray<T> xs_, sums_, products_, gates_;
};

}  // namespace weft::detail::inline WEFT_ISA
