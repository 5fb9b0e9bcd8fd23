#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "weft/backend/arena.hpp"
#include "weft/backend/binding.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/core/bytes.hpp"
#include "weft/core/dtype.hpp"
#include "weft/core/shape_rules.hpp"
#include "weft/formula/scalar_loop.hpp"

// What an op becomes once its input shapes are known. This is all that a session knows of ops.
namespace weft::detail {

class Run;
struct Reducer;

/// A tensor that enters a stage of a run: a feed, a result of an earlier stage, or one whose shape depends on data.
struct Port {
  /// Gives the port new memory for elements of `item_size` bytes.
  void* allocate(Arena& arena, const Shape& new_shape, std::size_t item_size) {
    shape = new_shape;
    memory = arena.allocate(count_of(shape) * item_size);
    data = memory.data;
    return memory.data;
  }

  const void* data = nullptr;
  Shape shape;
  /// Empty if `data` is not the arena's.
  Arena::Block memory;
};

/// What follows a product `x` in the same kernel: `clamp((x + bias - center) * scale + shift + residual, low, high)`.
/// The first four terms have an element for each column, the residual is as large as `x`, and the bounds are scalars.
struct EpilogueTerms {
  enum Term : std::uint8_t { bias, center, scale, shift, residual, low, high, count };

  /// Which input of the kernel each term is, or 0 if it is left out.
  std::array<std::size_t, count> inputs{};
  /// Whether the bounds are 0 and 6, as in `relu6`.
  bool is_rectified = false, is_capped_at_six = false;
};

/// The memory of one call of a kernel.
struct Frame {
  template <class T> const T* input(std::size_t i) const { return static_cast<const T*>(addresses[inputs[i]]); }
  /// An input that is a variable which the op writes.
  template <class T> T* variable(std::size_t i) const { return static_cast<T*>(addresses[inputs[i]]); }
  template <class T> T* output(std::size_t i = 0) const { return static_cast<T*>(addresses[outputs[i]]); }
  /// In place of `output`, for an op whose shapes depend on data.
  template <class T> T* allocate(std::size_t i, const Shape& shape) const {
    return static_cast<T*>(ports[i].allocate(arena, shape, sizeof(T)));
  }

  void* const* addresses;
  const int* inputs;
  const int* outputs;
  std::byte* scratch;
  Port* ports;
  ThreadPool& pool;
  Run& run;
  Arena& arena;
  const EpilogueTerms* epilogue = nullptr;
};

/// Nothing is computed: the op has no outputs, or is a variable.
struct Nothing {};

/// The output is the memory of the first input.
struct Alias {};

/// The output is memory that the op owns.
struct Literal {
  const void* data;
};

/// The output is an element-wise function of the inputs, which are broadcast to its shape.
struct Map {
  static Map copy(DType dtype) { return {copy_loop(dtype), true}; }

  Loop loop;
  /// Whether it only passes its one input on.
  bool copies = false;
};

/// The output reduces the first input; `kept` is its shape with a 1 for each reduced axis.
struct Fold {
  const Reducer* reducer;
  Shape kept;
};

/// Puts a fixed input of a kernel into the form that suits it, as packing does with weights. The session keeps the
/// result, which the kernel gets as an input after those of its node, in the order of its preparations.
struct Preparation {
  std::size_t input;
  /// The size of the result, in elements of the input's dtype.
  std::size_t size;
  /// Equal ops share the result if they have the same input and these numbers, of which there is at least one.
  List<std::size_t> layout;
  /// Has that input as its only one.
  Closure<void(const Frame&)> run;
};

/// Any other computation. Each concurrent run has its own copy.
struct Call {
  bool is_preparation() const { return !prepared_layout.empty(); }

  Closure<void(const Frame&)> run;
  std::size_t scratch_bytes = 0;
  /// For each leading input, the op's own buffer into which it would copy that input, or null. If the op is the only
  /// reader of the input, the producer writes straight into that buffer.
  List<void*> input_homes{};
  /// For a kernel whose one output is zero but for a few elements: adds those to what the output holds already. A sum
  /// of such terms then costs what they touch.
  Closure<void(const Frame&)> accumulate{};
  /// For a kernel that writes only some rows of its variables: the input that lists them as int64. Only those rows
  /// are saved for undoing a run.
  std::optional<std::size_t> written_rows{};
  /// The size of those rows. Several leading axes may be merged to number them.
  std::size_t written_row_bytes = 0;
  /// Inputs that the op takes by value, but that this kernel does not read.
  List<std::size_t> unread_inputs{};
  /// What one of those is a view of, if the kernel reads that instead. It comes after the inputs of the node.
  const Output* viewed_source = nullptr;
  List<Preparation> preparations{};
  /// For the kernel that carries out a preparation: its `layout`.
  List<std::size_t> prepared_layout{};
  /// For a kernel that can apply `Frame::epilogue` to its one output: the length of that output's rows.
  std::size_t epilogue_columns = 0;
  /// The arithmetic of its op, for a profile. A multiply-add counts as two.
  double flops = 0;
};

/// The kernel of an op whose one output is all zeros.
inline Call zeros_kernel(const Shape& shape, DType dtype) {
  return {[bytes = count_of(shape) * size_of(dtype)](const Frame& frame) {
    std::fill_n(frame.output<std::byte>(), bytes, std::byte{0});
  }};
}

/// One of these. As a std::variant it would be a twentieth of what a small program compiles.
struct Kernel {
  enum class Kind : std::uint8_t { nothing, alias, literal, map, fold, call };

  WEFT_NEVER_INLINE Kernel(Nothing /*unused*/) : kind(Kind::nothing) {}
  WEFT_NEVER_INLINE Kernel(Alias /*unused*/) : kind(Kind::alias) {}
  WEFT_NEVER_INLINE Kernel(Literal its) : kind(Kind::literal), literal(its) {}
  WEFT_NEVER_INLINE Kernel(Map its) : kind(Kind::map), map(its) {}
  WEFT_NEVER_INLINE Kernel(const Fold& its) : kind(Kind::fold), fold(its) {}
  WEFT_NEVER_INLINE Kernel(Call its) : kind(Kind::call), call(std::move(its)) {}

  Kind kind;
  Literal literal{};
  Map map{};
  Fold fold{};
  Call call{};
};

}  // namespace weft::detail
