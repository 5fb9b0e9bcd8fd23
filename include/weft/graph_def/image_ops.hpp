// The image decoders for an import; link libjpeg, libpng and zlib.
#pragma once

#include <cstdint>
#include <string>

#include "weft/graph_def/op_table.hpp"
#include "weft/image/file_ops.hpp"

namespace weft {

/// DecodeJpeg and DecodePng, as in `standard_ops().add(image_ops())`. The limits hold for the images that runs decode.
inline OpTable image_ops(const io::Limits& limits = {}) {
  const auto decode = [limits](const ImportedNode& node) {
    if (node.attr("dtype", DType::uint8) != DType::uint8) detail::fail("an image is decoded to uint8");
    const bool is_accurate = node.attr<std::string>("dct_method", "") == "INTEGER_ACCURATE";
    image::DecodeOptions options;
    options.channels = node.attr("channels", 0);
    options.ratio = node.attr("ratio", 1);
    options.fancy_upscaling = node.attr("fancy_upscaling", true);
    if (is_accurate) options.dct_method = image::DctMethod::integer_accurate;
    options.limits = limits;
    options.name = node.name().text();
    const Tensor<std::string> contents = node.input<std::string>(0);
    return node.def().op == "DecodePng" ? image::decode_png(contents, options, node.name().location())
                                        : image::decode_jpeg(contents, options, node.name().location());
  };
  return OpTable().add("DecodeJpeg", decode).add("DecodePng", decode);
}

}  // namespace weft
