#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/compiler/instruction.hpp"
#include "weft/gpu/kernels/source.hpp"

namespace weft::detail::gpu {

/// A product for the driver's BLAS, whose addresses are not known yet.
struct LibraryProduct {
  BlasProduct call;
  Array a, b, c;
};

/// The launch of a step's kernel with this number, or else a `product`.
struct Command {
  std::size_t kernel = 0, groups = 0;
  std::vector<Parameter> parameters{};
  std::optional<LibraryProduct> product{};
};

/// What a step does on a device. No operand of such a step is empty.
class Commands {
 public:
  using Question = Closure<bool(const SlotRef&)>;

  /// While it lives, `scratch` gives memory that later commands may use again.
  class Temporaries {
   public:
    explicit Temporaries(Commands& commands) : commands_(commands), top_(commands.scratch_top_) {}
    ~Temporaries() { commands_.scratch_top_ = top_; }
    Temporaries(const Temporaries&) = delete;
    Temporaries& operator=(const Temporaries&) = delete;

   private:
    Commands& commands_;
    std::size_t top_;
  };

  /// The two questions can be asked only while the step is being lowered.
  Commands(const DeviceInfo& its_device, Resources& its_resources, Question on_host, Question needed)
      : device(its_device), resources(its_resources), is_on_host(std::move(on_host)), is_needed(std::move(needed)) {}

  DType wide() const { return device.has_doubles ? DType::float64 : DType::float32; }

  /// Declares the `sum` of so many terms that one thread adds. Most GPUs are slow at doubles, so a short one is a `T`.
  static const char* sum_of(std::size_t terms) { return terms <= 128 ? "T sum = 0;\n" : "wide sum = 0;\n"; }

  Array input(const SlotRef& value) {
    if (std::ranges::find(inputs, value.slot, &SlotRef::slot) == inputs.end()) inputs.push_back(value);
    return output(value);
  }
  Array output(const SlotRef& value) {
    largest_ = std::max(largest_, count_of(value.shape));
    return {value.slot, value.dtype};
  }
  /// Gives the slot, whose address in the host's memory a `Frame` then has.
  std::size_t host_input(const SlotRef& value) {
    return static_cast<std::size_t>(host_inputs.emplace_back(value.slot));
  }

  Array scratch(DType dtype, std::size_t count) {
    const Array array{Array::scratch, dtype, scratch_top_};
    largest_ = std::max(largest_, count);
    scratch_top_ += round_up(count * size_of(dtype), alignment);
    scratch_peak_ = std::max(scratch_peak_, scratch_top_);
    return array;
  }
  std::size_t scratch_bytes() const { return scratch_peak_; }

  void launch(const Source& source, std::size_t groups, std::string_view body) {
    std::string text = source.text(body);
    const auto kernel = static_cast<std::size_t>(std::ranges::find(kernels_, text) - kernels_.begin());
    if (kernel == kernels_.size()) kernels_.push_back(std::move(text));
    largest_ = std::max(largest_, source.largest_size);
    list.push_back({kernel, groups, source.parameters});
  }

  /// A thread for each `i` below `count`.
  void for_each(Source source, std::size_t count, std::string_view body) {
    launch(source.size("threads", count), ceil_div(count, device.group_size),
           concat("const Index i = GROUP_ID * GROUP + LOCAL_ID;\nif (i >= threads) return;\n", body));
  }

  /// A GPU divides 32-bit integers several times faster than 64-bit ones.
  std::vector<std::string> sources() const {
    const std::string types =
        concat("#define GROUP ", device.group_size, "\ntypedef unsigned char u8;\ntypedef unsigned int u32;\ntypedef ",
               type_name(wide()), " wide;\ntypedef ", largest_ <= device.most_small_index ? "int" : "i64", " Index;\n",
               common_macros);
    std::vector<std::string> all = kernels_;
    for (std::string& source : all) source.insert(0, types);
    return all;
  }

  const DeviceInfo& device;
  Resources& resources;
  /// Whether an input is in the host's memory, and whether anything after the step reads an output.
  Question is_on_host, is_needed;

  std::vector<Command> list;
  /// What the device reads, and what the host reads to check it or to pass it as an argument.
  List<SlotRef> inputs;
  List<int> host_inputs;
  /// These throw for bad input before anything is launched, so no error has to come back from the device.
  std::vector<Closure<void(const Frame&)>> checks;

 private:
  std::vector<std::string> kernels_;
  std::size_t scratch_top_ = 0, scratch_peak_ = 0, largest_ = 0;
};

/// An instruction that is not fused, as the function that lowers its op sees it.
struct Task {
  template <class Attributes> const Attributes& attrs() const { return *op().as<Attributes>(); }
  const Op& op() const { return *instruction.nodes[0]->op; }
  DType dtype() const { return instruction.outputs[0].dtype; }

  std::size_t input_count() const { return instruction.inputs.size(); }
  const Shape& shape(std::size_t i) const { return instruction.inputs[i].shape; }
  const Shape& output_shape(std::size_t i = 0) const { return instruction.outputs[i].shape; }
  Array input(std::size_t i) const { return commands.input(instruction.inputs[i]); }
  Array output(std::size_t i = 0) const { return commands.output(instruction.outputs[i]); }
  bool needs(std::size_t i) const { return commands.is_needed(instruction.outputs[i]); }

  const Instruction& instruction;
  Commands& commands;
};

}  // namespace weft::detail::gpu
