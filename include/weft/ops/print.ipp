#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/print.hpp"

namespace weft::detail {

/// Collects a line without allocating. One that fits its buffer is written whole, whatever other threads print.
class PrintedLine {
 public:
  explicit PrintedLine(std::FILE* stream) : stream_(stream) {}

  void add(std::string_view text) {
    for (const char character : text) {
      if (size_ == buffer_.size()) write();
      buffer_[size_++] = character;
    }
  }

  /// Adds up to `most` elements, with a bracket for each axis and "..." for the rest, as in `[[1 2][3...]]`.
  void add_tensor(const void* data, DType dtype, const Shape& shape, std::size_t most) {
    const std::size_t count = count_of(shape), shown = std::min(count, most);
    const int axes = std::max(shape.rank(), 1);
    for (int axis = 0; axis < axes; ++axis) add("[");
    for (std::size_t i = 0; i < shown; ++i) {
      int ended = 0;
      while (i > 0 && i % count_of(sub_shape(shape, axes - 1 - ended, axes)) == 0) ++ended;
      for (int axis = 0; axis < ended; ++axis) add("]");
      for (int axis = 0; axis < ended; ++axis) add("[");
      if (i > 0 && ended == 0) add(" ");
      add_element(data, dtype, i);
    }
    if (shown < count) add("...");
    for (int axis = 0; axis < axes; ++axis) add("]");
  }

  void finish() {
    add("\n");
    write();
    std::fflush(stream_);
  }

 private:
  void add_element(const void* data, DType dtype, std::size_t i) {
    if (dtype == DType::string) return add(static_cast<const Text*>(data)[i].view());
    std::array<char, 32> digits{};
    const char* end = visit_dtype(dtype, [&]<class T>(T /*zero*/) {
      return std::to_chars(digits.data(), digits.data() + digits.size(), +static_cast<const T*>(data)[i]).ptr;
    });
    add({digits.data(), static_cast<std::size_t>(end - digits.data())});
  }

  void write() { std::fwrite(buffer_.data(), 1, std::exchange(size_, 0), stream_); }

  std::FILE* stream_;
  std::array<char, 4096> buffer_{};
  std::size_t size_ = 0;
};

struct PrintStream {
  friend std::string_view attribute_of(PrintStream stream) {
    return stream.file == stderr ? "stderr" : stream.file == stdout ? "stdout" : "file";
  }

  std::FILE* file;
};

/// Passes its first input on, and prints the others.
struct Print {
  DType dtype;
  std::string message;
  Dim first_n, summarize;
  PrintStream stream;
  WEFT_ATTRIBUTES(dtype, message, first_n, summarize, stream)
};

template <> class OpFor<Print> final : public OpWith<Print> {
 public:
  explicit OpFor(const Print& given) : OpWith(given, "Print", {given.dtype}, {.stateful = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (attrs.stream.file == nullptr) fail("the output_stream is null");
    return {inputs[0]};
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, node = &binding.node, shapes = binding.inputs,
                 runs = &binding.resources.state<std::atomic<Dim>>(binding.node, 0)](const Frame& frame) {
      copy_bytes(frame.output<std::byte>(), frame.input<std::byte>(0), count_of(shapes[0]) * size_of(attrs.dtype));
      if (attrs.first_n >= 0 && runs->fetch_add(1) >= attrs.first_n) return;
      PrintedLine line(attrs.stream.file);
      line.add(attrs.message);
      // As a size, a negative number is more than any tensor has.
      const auto most = static_cast<std::size_t>(attrs.summarize);
      for (std::size_t i = 1; i < shapes.size(); ++i)
        line.add_tensor(frame.input<std::byte>(i), node->inputs[i]->dtype, shapes[i], most);
      line.finish();
    }};
  }

  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

WEFT_INLINE Edge add_print(Edge x, const Edges& data, const PrintOptions& options, Location where) {
  Edges inputs{x};
  inputs.insert(inputs.end(), data.begin(), data.end());
  const Print print{x->dtype, options.message, options.first_n, options.summarize, {options.output_stream}};
  return add_node(op_for(print), std::move(inputs), {options.name, where}).output();
}

}  // namespace weft::detail
