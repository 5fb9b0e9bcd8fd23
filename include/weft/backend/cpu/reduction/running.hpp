#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/core/shape_rules.hpp"

namespace weft::detail {

/// Carries a state along one axis, for many neighbouring lines at once.
class RunningState {
 public:
  RunningState(const Shape& shape, Dim axis, bool reverse, std::size_t threads)
      : split_(shape, axis),
        strips_(ceil_div(split_.inner, width)),
        jobs_(split_.length == 0 ? 0 : split_.outer * strips_),
        parts_(parts_for(2 * static_cast<double>(count_of(shape)), threads)),
        reverse_(reverse) {}

  /// Sets `out[i] = step(state, i)` for each element `i` of each line in turn; `step` updates the line's state.
  template <class State, class T, class Step>
  void run(State initial, T* out, ThreadPool& pool, const Step& step) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range jobs = share_of(jobs_, parts_, part);
      for (std::size_t job = jobs.begin; job < jobs.end; ++job) {
        const std::size_t slab = job / strips_ * split_.length * split_.inner;
        std::size_t line = job % strips_ * width;
        if (line + width <= split_.inner) {
          sweep<width>(slab + line, initial, out, step);
        } else {
          for (; line < split_.inner; ++line) sweep<1>(slab + line, initial, out, step);
        }
      }
    });
  }

 private:
  // Chunks of a fixed size, through a local, are what compilers vectorize at -O2.
  static constexpr std::size_t width = 16;

  template <std::size_t Lines, class State, class T, class Step>
  void sweep(std::size_t first, State initial, T* out, const Step& step) const {
    std::array<State, Lines> states;
    states.fill(initial);
    for (std::size_t k = 0; k < split_.length; ++k) {
      const std::size_t at = first + (reverse_ ? split_.length - 1 - k : k) * split_.inner;
      std::array<T, Lines> results;
      for (std::size_t j = 0; j < Lines; ++j) results[j] = static_cast<T>(step(states[j], at + j));
      std::copy(results.begin(), results.end(), out + at);
    }
  }

  AxisSplit split_;
  std::size_t strips_, jobs_, parts_;
  bool reverse_;
};

}  // namespace weft::detail
