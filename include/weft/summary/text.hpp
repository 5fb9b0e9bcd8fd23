#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "weft/graph_def/tensor_proto.hpp"
#include "weft/summary/summary_op.hpp"

namespace weft {
namespace summary {

/// The keyword arguments of `text`.
struct TextOptions {
  /// Whether TensorBoard renders the text as Markdown, as it does all of TensorFlow's.
  bool markdown = false;
  Collections collections = Options().collections;
};

}  // namespace summary

namespace detail {

/// Markdown that shows `text` as it is: a code block whose fence is longer than any run of backticks inside.
inline std::string verbatim_markdown(std::string_view text) {
  std::size_t longest = 2, run = 0;
  for (const char c : text) {
    if (c == 0 || c == 2 || c == 3) continue;  // TensorBoard drops these control characters first
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  const std::string fence(longest + 1, '`');
  return concat(fence, "\n", text, "\n", fence);
}

struct TextSummary {
  static constexpr auto type = "TextSummary";

  std::string operator()(const Summarized& x) const {
    WireWriter tensor;
    tensor.add(1, proto::encode(DType::string)).add(2, proto::encode(x.shape));
    for (const Text text : x.values<Text>()) {
      const std::string valid = valid_utf8(text.view());
      tensor.add(8, markdown ? valid : verbatim_markdown(valid));
    }
    const WireWriter metadata = WireWriter().add(1, WireWriter().add(1, "text"));
    return proto::summary_of(proto::tagged(tag).add(8, tensor).add(9, metadata));
  }

  bool markdown;
  std::string tag{};
  WEFT_ATTRIBUTES(markdown, tag)
};

}  // namespace detail

namespace summary {

/// A summary of a string, or of a vector or matrix of them, which TensorBoard shows as a table.
template <detail::TensorOrValue X>
  requires detail::String<detail::ElementOf<X>>
Scalar<std::string> text(Name name, const X& tensor, const TextOptions& options = {}) {
  return detail::add_summary_op(detail::TextSummary{options.markdown}, name,
                                detail::summarized_edge(tensor, name.location()), options.collections);
}

/// A summary of a string literal.
inline Scalar<std::string> text(Name name, const char* literal, const TextOptions& options = {}) {
  return text(name, std::string(literal), options);
}

}  // namespace summary
}  // namespace weft
