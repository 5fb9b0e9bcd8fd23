#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "weft/model/plain_op.hpp"

namespace weft::detail::onnx {

using namespace untyped;

/// Passes on its first input, of int64, if its second is true.
struct Supported {
  static constexpr auto type = "Supported";

  static Shapes infer(const Shapes& inputs) { return {inputs[0]}; }

  void run(const Frame& frame, const Shapes& shapes) const {
    if (!*frame.input<bool>(1)) fail<UnimplementedError>(refusal);
    std::copy_n(frame.input<std::int64_t>(0), count_of(shapes[0]), frame.allocate<std::int64_t>(0, shapes[0]));
  }

  std::string refusal;
  WEFT_ATTRIBUTES(refusal)
};

/// `sizes`, in a run that fails with `refusal` unless all of `holds` is true.
inline Value only_if(const Value& holds, const Value& sizes, const std::string& refusal) {
  return add_plain(Supported{refusal}, {DType::int64}, {cast(sizes, DType::int64), reduce_all(holds)})[0];
}

}  // namespace weft::detail::onnx
