#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "weft/graph_def/row.hpp"
#include "weft/io/encoding/farmhash.hpp"
#include "weft/model/plain_op.hpp"
#include "weft/session/run.hpp"

// The ops of Keras's hashing: a number's bucket is that of its digits.
namespace weft::detail::imports {

struct DecimalText {
  static constexpr auto type = "AsString";

  static Shapes infer(const Shapes& inputs) { return inputs; }

  static void run(const Frame& frame, const Shapes& shapes) {
    Text* const texts = frame.allocate<Text>(0, shapes[0]);
    for (std::size_t i = 0; i < count_of(shapes[0]); ++i)
      texts[i] = frame.run.keep(std::to_string(frame.input<std::int64_t>(0)[i]));
  }
};

struct FingerprintBuckets {
  static constexpr auto type = "StringToHashBucketFast";

  static Shapes infer(const Shapes& inputs) { return inputs; }

  void run(const Frame& frame, const Shapes& shapes) const {
    auto* const buckets = frame.allocate<std::uint64_t>(0, shapes[0]);
    for (std::size_t i = 0; i < count_of(shapes[0]); ++i)
      buckets[i] = FarmHash::fingerprint(frame.input<Text>(0)[i].view()) % static_cast<std::uint64_t>(count);
  }

  Dim count;
  WEFT_ATTRIBUTES(count)
};

inline void add_string_ops(const Rows& rows) {
  rows.add("AsString", [](const TfNode& n) {
    const bool is_plain = n.attr<Dim>("precision", -1) < 0 && n.attr<Dim>("width", -1) < 0 &&
                          !n.attr("scientific", false) && !n.attr("shortest", false) &&
                          n.attr<std::string>("fill", "").empty();
    if (!is_plain || (!is_index(n[0].dtype()) && n[0].dtype() != DType::uint8))
      fail<UnimplementedError>("weft writes only integers as strings, and in no special format");
    return add_plain(DecimalText{}, {DType::string}, {cast(n[0], DType::int64)});
  });
  rows.add("StringToHashBucketFast", [](const TfNode& n) {
    const auto count = n.attr<Dim>("num_buckets");
    if (count < 1) fail("num_buckets must be at least 1, not ", count);
    return add_plain(FingerprintBuckets{count}, {DType::int64}, {n.input(0, DType::string)});
  });
}

}  // namespace weft::detail::imports
