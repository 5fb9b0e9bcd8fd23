#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "weft/model/look_up.hpp"
#include "weft/model/value.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"

// Ops that turn labels, words and columns into features.
namespace weft::detail::onnx {

/// The vector that a node gives in one of the attributes whose names start with `prefix`.
inline Value typed_list(const OnnxNode& n, const std::string& prefix) {
  GraphStore& graph = n[0].graph();
  if (n.has_attr(prefix + "_tensor")) return n.attr<Value>(prefix + "_tensor").set_shape({None});
  if (n.has_attr(prefix + "_int64s")) return integers(n.attr<std::vector<Dim>>(prefix + "_int64s"));
  if (n.has_attr(prefix + "_floats"))
    return add_constant<float>(graph, n.attr<std::vector<float>>(prefix + "_floats"), {});
  return add_constant<std::string>(graph, n.attr<std::vector<std::string>>(prefix + "_strings"), {});
}

inline Value import_label_encoder(const OnnxNode& n) {
  const Value keys = typed_list(n, "keys"), values = typed_list(n, "values").set_shape(keys.shape());
  // Converters write the defaults of all dtypes.
  const std::vector word{n.attr<std::string>("default_string", "_Unused")};
  const double real = n.attr<float>("default_float", -0.0F);
  const Dim whole = n.attr<Dim>("default_int64", -1);
  Value fallback;
  if (n.has_attr("default_tensor")) {
    fallback = n.attr<Value>("default_tensor");
  } else if (values.dtype() == DType::string) {
    fallback = add_constant<std::string>(values.graph(), word, {});
  } else {
    fallback = is_floating(values.dtype()) ? scalar_like(values, real) : scalar_like(values, whole);
  }
  return look_up(keys, values, fallback, n[0]);
}

/// For each place in the rows of `tokens`, which row of `grams` starts there with its tokens `step` apart, or else
/// their number. Tokens are below `base`. Prefixes are numbered one token at a time, so that no key overflows.
inline Value gram_at_each_place(const Value& tokens, const Value& grams, Dim step, Dim base) {
  const Dim length = grams.size(1);
  Value known = scalar(DType::int64, 0), found = known;
  for (Dim i = 0; i < length; ++i) {
    const Dim behind = (length - 1 - i) * step;
    const Value keys = known * base + squeeze(slice_along(grams, 1, i, i + 1), 1);
    found = position_among(keys, found * base + slice_along(tokens, 1, i * step, behind > 0 ? -behind : past_last));
    known = position_among(keys, keys);
  }
  return found;
}

inline Value import_tf_idf(const OnnxNode& n) {
  // Each length and each skip takes nodes of its own, so a file must not ask for any number.
  constexpr Dim longest_gram = 8, longest_skip = 16;
  const Dim shortest = checked_count(n.attr<Dim>("min_gram_length"), "min_gram_length");
  const Dim longest = n.attr<Dim>("max_gram_length"), skips = n.attr<Dim>("max_skip_count");
  if (longest > longest_gram || skips > longest_skip)
    fail<UnimplementedError>("an n-gram may have ", longest_gram, " tokens, and skip ", longest_skip, " between two");
  const Value pool = typed_list(n, "pool"), x = n[0].dtype() == DType::int32 ? cast(n[0], DType::int64) : n[0];
  const Value tokens = position_among(pool, x.rank() == 1 ? expand_dims(x, 0) : x.set_shape({None, None}));
  IntegerList starts = n.attr<std::vector<Dim>>("ngram_counts");
  starts.push_back(pool.size(0));
  const IntegerList columns = n.attr<std::vector<Dim>>("ngram_indexes");
  Dim width = 0;
  for (const Dim column : columns) width = std::max(width, checked_count(column, "a column", 0) + 1);

  // One more column takes the places at which no n-gram starts.
  Value counts = zeros({size_along(tokens, 0), width + 1}, DType::float32);
  Dim first = 0;
  for (int length = 1; length <= longest && length < std::ssize(starts); ++length) {
    const Dim start = checked_count(starts.of_axis(length - 1), "ngram_counts", 0);
    const Dim size = checked_count(starts.of_axis(length), "ngram_counts", start) - start;
    const Value grams = reshape(position_among(pool, slice(pool, {start}, {size})), {size / length, length});
    const Value own = concat({slice(integers(columns), {first}, {size / length}), integers({width})}, 0);
    first += size / length;
    for (Dim step = 1; length >= shortest && size > 0 && step <= (length == 1 ? 1 : skips + 1); ++step) {
      const Value column = gather(own, gram_at_each_place(tokens, grams, step, pool.size(0) + 1));
      const Value cells = stack({broadcast_like(positions_along(column, 0), column), column}, 2);
      counts = scatter_nd(counts, cells, cast(ones_like(column), DType::float32), Combine::add);
    }
  }
  counts = slice_along(counts, 1, 0, width);
  const std::string mode = choice(n, "mode", {"TF", "IDF", "TFIDF"});
  if (mode == "IDF") counts = minimum(counts, 1);
  const auto weights = n.attr<std::vector<float>>("weights", {});
  if (mode != "TF" && !weights.empty()) counts = counts * add_constant<float>(x.graph(), weights, {});
  return x.rank() == 1 ? squeeze(counts, 0) : counts;
}

inline void add_feature_ops(OnnxTable& table) {
  table["TfIdfVectorizer"] = [](const OnnxNode& n) -> Values { return import_tf_idf(n); };
  table["ai.onnx.ml.LabelEncoder"] = [](const OnnxNode& n) -> Values { return import_label_encoder(n); };
  table["ai.onnx.ml.ArrayFeatureExtractor"] = [](const OnnxNode& n) -> Values {
    return gather(n[0].rank() == 1 ? expand_dims(n[0], 0) : n[0], flatten(n[1]), -1);
  };
  table["ai.onnx.ml.Binarizer"] = [](const OnnxNode& n) -> Values {
    const Value x = is_floating(n[0].dtype()) ? n[0] : cast(n[0], DType::float64);
    return cast(where(is_nan(x), x, cast(x > n.attr<float>("threshold", 0), x.dtype())), n[0].dtype());
  };
  table["ai.onnx.ml.Scaler"] = [](const OnnxNode& n) -> Values {
    const auto listed = [&](const char* key) {
      return add_constant<float>(n[0].graph(), n.attr<std::vector<float>>(key), {});
    };
    return (cast(n[0], DType::float32) - listed("offset")) * listed("scale");
  };
}

}  // namespace weft::detail::onnx
