#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "weft/backend/kernel.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/io/encoding/farmhash.hpp"

namespace weft {
namespace detail {

struct HashBuckets {
  void require_valid() const {
    if (num_buckets < 1) fail("num_buckets must be at least 1, not ", num_buckets);
  }

  std::int64_t bucket_of(std::string_view bytes) const {
    return static_cast<std::int64_t>(FarmHash::fingerprint(bytes) % static_cast<std::uint64_t>(num_buckets));
  }

  std::int64_t num_buckets;
  WEFT_ATTRIBUTES(num_buckets)
};

class HashBucketsOp final : public OpWith<HashBuckets> {
 public:
  explicit HashBucketsOp(HashBuckets given) : OpWith(given, "StringToHashBucketFast", {DType::int64}) {}

  Shapes infer(const Shapes& inputs) const override {
    attrs.require_valid();
    return inputs;
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, count = count_of(binding.inputs[0])](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i)
        frame.output<std::int64_t>()[i] = attrs.bucket_of(frame.input<Text>(0)[i].view());
    }};
  }
};

}  // namespace detail

/// For each string, a bucket in `[0, num_buckets)`: the same as in TensorFlow, on every machine and in every release.
/// Whoever chooses the strings can make them share a bucket.
template <Dim... Dims>
Tensor<std::int64_t, Dims...> string_to_hash_bucket_fast(Tensor<std::string, Dims...> input, std::int64_t num_buckets,
                                                         Name name = {}) {
  return detail::add_op<Tensor<std::int64_t, Dims...>>(
      detail::make_op<detail::HashBucketsOp>(detail::HashBuckets{num_buckets}), {detail::edge_of(input)}, name);
}

/// The bucket of one string, with no graph.
inline std::int64_t string_to_hash_bucket_fast(std::string_view input, std::int64_t num_buckets) {
  const detail::HashBuckets buckets{num_buckets};
  buckets.require_valid();
  return buckets.bucket_of(input);
}

}  // namespace weft
