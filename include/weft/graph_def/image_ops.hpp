// The image decoders for an import; link libjpeg, libpng and zlib.
#pragma once

#include "weft/system/hide_macros.hpp"

#include <string>

#include "weft/graph_def/row.hpp"
#include "weft/image/file_ops.hpp"

namespace weft {

/// DecodeJpeg and DecodePng, as in `standard_ops().add(image_ops())`. The limits hold for the images that runs decode.
inline OpTable image_ops(const io::Limits& limits = {}) {
  const auto decode = [limits](const detail::imports::TfNode& node) -> detail::untyped::Value {
    if (node.attr("dtype", DType::uint8) != DType::uint8) detail::fail("an image is decoded to uint8");
    if (node.attr("try_recover_truncated", false))
      detail::fail<UnimplementedError>("weft does not recover an image that is cut short");
    node.ignore({"acceptable_fraction"});  // of an image that is recovered
    const auto method = node.attr<std::string>("dct_method", "");
    if (!method.empty() && method != "INTEGER_FAST" && method != "INTEGER_ACCURATE")
      detail::fail("'", method, "' is not a dct_method");
    const Name name = node.imported().name();
    image::DecodeOptions options;
    options.channels = node.attr("channels", 0);
    options.ratio = node.attr("ratio", 1);
    options.fancy_upscaling = node.attr("fancy_upscaling", true);
    if (method == "INTEGER_ACCURATE") options.dct_method = image::DctMethod::integer_accurate;
    options.limits = limits;
    options.name = name.text();
    const Tensor<std::string> contents = node[0].as<std::string>();
    return node.type() == "DecodePng" ? image::decode_png(contents, options, name.location())
                                      : image::decode_jpeg(contents, options, name.location());
  };
  OpTable table;
  detail::imports::Rows(table).add({"DecodeJpeg", "DecodePng"}, decode);
  return table;
}

}  // namespace weft

#include "weft/system/restore_macros.hpp"
