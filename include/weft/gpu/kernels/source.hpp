#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/gpu/drivers/driver.hpp"
#include "weft/gpu/kernels/helpers.hpp"

// Kernels are written in the C that CUDA and OpenCL share, with the macros of each driver's `dialect` for the rest.
// `T` is a kernel's element type, `U` the type in which that wraps, `wide` that of long sums, and `Index` that of
// sizes.
//
// Sizes are arguments, so a kernel serves all shapes. No text of a user's or a file's is part of any source.
namespace weft::detail::gpu {

/// Elements in a slot or in a step's scratch memory, from an offset in bytes on.
struct Array {
  static constexpr int scratch = -2;

  Array from(std::size_t element) const { return {slot, dtype, offset + element * size_of(dtype)}; }

  int slot = 0;
  DType dtype{};
  std::size_t offset = 0;
};

/// An array, or a number, which may be one that the host finds for each launch.
struct Parameter {
  std::optional<Array> array{};
  Argument value{};
  std::function<Argument(const Frame&)> from_host{};
};

inline const char* type_name(DType dtype) {
  switch (dtype) {
    case DType::float32: return "float";
    case DType::float64: return "double";
    case DType::int32: return "int";
    case DType::int64: return "i64";
    default: return "u8";
  }
}

/// `UNROLLED` keeps the arrays that it indexes in registers. `OVERLAPPED` lets a loop have four loads under way at
/// once.
inline constexpr const char* common_macros =
    R"(#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define OVERLAPPED _Pragma("unroll 4")
#define QUOTIENT(x, by) \
  (sizeof(Index) == 4 ? (Index)((u64)(u32)(x) * (u32)by##_inverse >> (u32)(by##_inverse >> 32)) : (x) / by)
#define REMAINDER(x, by) ((x) - QUOTIENT(x, by) * by)
)";

/// Declares `T` and `U`.
inline std::string element_types(DType dtype) {
  const char* const wrapping = is_floating(dtype) ? type_name(dtype) : dtype == DType::int64 ? "u64" : "u32";
  return concat("typedef ", type_name(dtype), " T; typedef ", wrapping, " U;\n");
}

/// A number of a dtype, exactly.
inline std::string literal(DType dtype, double value) {
  return visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    const T number = convert<T>(value);
    std::string text;
    if constexpr (Floating<T>) {
      std::array<char, 32> digits{};
      text.assign(
          digits.data(),
          std::to_chars(digits.data(), digits.data() + digits.size(), number, std::chars_format::scientific).ptr);
      text = std::isnan(number)   ? "NAN"
             : std::isinf(number) ? concat(number < 0 ? "-" : "", "INFINITY")
                                  : concat(text, sizeof(T) == 4 ? "f" : "");
    } else {
      text = number < T{} ? concat("(", number + 1, " - 1)") : concat(number);  // the lowest has no literal
    }
    return concat("((", type_name(dtype), ")", text, ")");
  });
}

/// The parameters of a kernel and the functions that it calls.
class Source {
 public:
  explicit Source(DType element) : dtype(element) {}

  Source& reads(std::string_view name, const Array& array) { return add_array("GLOBAL const ", name, array); }
  Source& writes(std::string_view name, const Array& array) { return add_array("GLOBAL ", name, array); }

  /// An `Index`, which may also stand for a stride or a flag.
  template <std::integral Integer> Source& size(std::string_view name, Integer value) {
    const auto wide = static_cast<std::int64_t>(value);
    largest_size = std::max(largest_size, static_cast<std::size_t>(std::abs(wide)));
    return size(name, Parameter{.value = Argument::of(wide)});
  }
  Source& size(std::string_view name, Parameter int64) {
    prologue_ += concat("const Index ", name, " = (Index)", name, "_;\n");
    return add(concat("i64 ", name, "_"), std::move(int64));
  }

  /// A positive size by which `QUOTIENT(x, name)` and `REMAINDER(x, name)` divide an index that is not negative. They
  /// multiply by a rounded-up inverse, which is exact below 2^31 and takes a tenth of a division's instructions.
  Source& divisor(std::string_view name, std::size_t value) {
    const std::uint64_t shift = 31U + std::min(static_cast<unsigned>(std::bit_width(value - 1)), 31U);
    const std::uint64_t inverse = ((std::uint64_t{1} << shift) + value - 1) / value;
    return size(name, value).add(concat("u64 ", name, "_inverse"), {.value = Argument::of(shift << 32U | inverse)});
  }

  Source& number(std::string_view name, DType type, double value) {
    return number(
        name, type,
        Parameter{.value = visit_dtype(type, [&]<class T>(T /*zero*/) { return Argument::of(convert<T>(value)); })});
  }
  Source& number(std::string_view name, DType type, Parameter parameter) {
    return add(concat(type_name(type), " ", name), std::move(parameter));
  }

  /// Adds statements or macros that the whole body sees.
  Source& declares(std::string_view text) {
    prologue_ += concat(with_helpers(text, dtype), "\n");
    return *this;
  }

  /// Code with each `name$` replaced by that function of helpers.hpp for a dtype, which the kernel then has.
  std::string with_helpers(std::string_view code, DType type) {
    std::string result;
    for (std::size_t mark = 0; (mark = code.find('$')) != std::string_view::npos; code.remove_prefix(mark + 1)) {
      const std::size_t start = code.find_last_not_of("abcdefghijklmnopqrstuvwxyz_", mark - 1) + 1;
      result += concat(code.substr(0, mark), "_", type_name(type));
      define(code.substr(start, mark - start), type);
    }
    return result += code;
  }

  std::string text(std::string_view body) const {
    Source whole = *this;
    const std::string code = whole.with_helpers(body, dtype);
    return concat(whole.definitions_, "KERNEL weft_kernel(", comma_separated(declarations_), ") {\n",
                  element_types(dtype), prologue_, code, "\n}\n");
  }

  DType dtype;
  std::vector<Parameter> parameters;
  std::size_t largest_size = 0;

 private:
  Source& add(std::string declaration, Parameter parameter) {
    declarations_.push_back(std::move(declaration));
    parameters.push_back(std::move(parameter));
    return *this;
  }

  Source& add_array(const char* qualifiers, std::string_view name, const Array& array) {
    const std::string pointer = concat(qualifiers, type_name(array.dtype), "*");
    prologue_ += concat(pointer, " const ", name, " = (", pointer, ")(", name, "_ + ", name, "_offset);\n");
    return add(concat("GLOBAL char* ", name, "_, i64 ", name, "_offset"), {.array = array});
  }

  void define(std::string_view helper, DType type) {
    std::string name = concat(helper, type_name(type));
    if (std::ranges::find(defined_, name) != defined_.end()) return;
    defined_.push_back(std::move(name));
    const std::string code = with_helpers(helper_named(helper), type);
    definitions_ += concat("#define T ", type_name(type), "\n", code, "\n#undef T\n");
  }

  std::vector<std::string> declarations_, defined_;
  std::string definitions_, prologue_;
};

}  // namespace weft::detail::gpu
