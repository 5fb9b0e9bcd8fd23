#include <weft/plugin/export.hpp>

WEFT_OP_LIBRARY({.name = "Twice",
                 .inputs = {{"x", weft::DType::float32}},
                 .outputs = {{"y", weft::DType::float32}},
                 .compute = [](const weft::ComputeContext& context) {
                   const auto x = context.input<float>("x");
                   const auto y = context.allocate_output<float>("y", x.shape);
                   for (std::size_t i = 0; i < x.size(); ++i) y[i] = 2 * x[i];
                 }})
