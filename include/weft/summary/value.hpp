#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/core/dtype.hpp"
#include "weft/io/encoding/unicode.hpp"
#include "weft/io/encoding/wire.hpp"

// A Summary message is a list of tagged values, so joining the bytes of two merges them.
namespace weft::detail::proto {

/// The start of a value, to which its content is added.
inline WireWriter tagged(std::string_view tag) {
  if (tag.empty()) fail("a summary needs a tag");
  return WireWriter().add(1, valid_utf8(tag));
}

inline std::string summary_of(const WireWriter& value) { return WireWriter().add(1, value).bytes(); }

inline std::string scalar_summary(std::string_view tag, double value) {
  return summary_of(tagged(tag).add(2, static_cast<float>(value)));
}

/// Calls `visit` with each tag of a summary, and throws if the bytes are something else.
template <class Visit> void for_each_tag(std::string_view summary, const Visit& visit) {
  try {
    for (const WireField& value : WireMessage(summary)) {
      if (value.number != 1) fail<DataLossError>("it has a field ", value.number);
      for (const WireField& field : value.message()) {
        if (field.number == 1) visit(field.bytes());
      }
    }
  } catch (const DataLossError& error) {
    fail("these bytes are not a summary: ", error.what());
  }
}

}  // namespace weft::detail::proto
