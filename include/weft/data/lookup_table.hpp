#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/data/hash_table.hpp"
#include "weft/data/vocabulary_file.hpp"
#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

/// Whether a table with keys of type `K` can look up a `T`. The two integer dtypes stand for each other.
template <class T, class K>
concept KeyFor = (String<K> && String<T>) || (Index<K> && Index<T>);

/// A vector of the keys as a HashTable holds them.
template <class K> io::AnyArray stored_keys(const std::vector<K>& keys) {
  return std::vector<std::conditional_t<String<K>, K, std::int64_t>>(keys.begin(), keys.end());
}

template <class V> io::AnyArray stored_values(const std::vector<V>& values) {
  io::AnyArray array(dtype_of<V>, {values.size()});
  std::copy(values.begin(), values.end(), array.values<V>().begin());  // A vector of bool has no `data`.
  return array;
}

inline std::vector<std::int64_t> positions_up_to(std::size_t count) {
  std::vector<std::int64_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

}  // namespace detail

namespace lookup {

/// The types that can be a table's keys.
template <class K>
concept Key = Index<K> || std::same_as<K, std::string>;

/// A map from keys to values that never changes. It needs no initializer and belongs to no graph. Copies share the
/// entries, and any threads may use them, such as those of a dataset's `map`.
template <Key K, Storable V> class StaticHashTable {
 public:
  /// Maps each key to the value at its position, and all others to `default_value`. A key may repeat only with the same
  /// value.
  StaticHashTable(const std::vector<K>& keys, const std::vector<V>& values,
                  const std::type_identity_t<V>& default_value)
      : table_(std::make_shared<detail::HashTable>(detail::stored_keys(keys), detail::stored_values(values),
                                                   default_value)) {}

  /// The same for ids. If `num_oov_buckets` is not 0, it spreads unknown keys over that many ids, which start at the
  /// number of keys. Their order is that of `string_to_hash_bucket_fast`.
  StaticHashTable(const std::vector<K>& keys, const std::vector<V>& values, std::int64_t default_value,
                  std::int64_t num_oov_buckets)
    requires std::same_as<V, std::int64_t>
      : table_(std::make_shared<detail::HashTable>(detail::stored_keys(keys), values, default_value, num_oov_buckets)) {
  }

  /// The number of keys and of buckets for unknown keys, which is how many rows an embedding needs.
  std::int64_t size() const { return table_->size(); }

  /// A tensor with the value of each key.
  template <detail::KeyFor<K> T, Dim... Dims> Tensor<V, Dims...> lookup(Tensor<T, Dims...> keys, Name name = {}) const {
    return detail::add_op<Tensor<V, Dims...>>(detail::make_op<detail::TableLookupOp>(table_), {detail::edge_of(keys)},
                                              name.value_or("hash_table_Lookup"));
  }

  /// The value of one key, with no graph.
  V lookup(std::conditional_t<Index<K>, std::int64_t, std::string_view> key) const {
    std::conditional_t<Element<V>, V, detail::Text> found{};
    table_->find(key, &found);
    if constexpr (Element<V>) {
      return found;
    } else {
      return std::string(found.view());
    }
  }

  /// An array with the value of each key of an array or a vector, with no graph.
  template <detail::Array Keys>
    requires detail::KeyFor<detail::HostElement<Keys>, K>
  xt::xarray<V> lookup(const Keys& keys) const {
    const detail::Elements given(keys);
    xt::xarray<V> values = detail::new_array<V>(given.shape);
    for (std::size_t i = 0; i < given.size(); ++i) values.data()[i] = lookup(given.data[i]);
    return values;
  }

 private:
  std::shared_ptr<const detail::HashTable> table_;
};

/// A table from words to ids.
using IndexTable = StaticHashTable<std::string, std::int64_t>;
/// A table from ids to words.
using IndexToStringTable = StaticHashTable<std::int64_t, std::string>;

/// The keyword arguments of `index_table_from_tensor`.
struct IndexTableOptions {
  /// If not 0, unknown keys are hashed to so many ids after those of the vocabulary.
  std::int64_t num_oov_buckets = 0;
  /// The id of an unknown key, if there are no buckets.
  std::int64_t default_value = -1;
};

/// The keyword arguments of `index_table_from_file`.
struct IndexFileOptions {
  /// If not 0, unknown words are hashed to so many ids after those of the vocabulary.
  std::int64_t num_oov_buckets = 0;
  /// If given, only so many lines are read.
  std::optional<std::size_t> vocab_size{};
  /// The id of an unknown word, if there are no buckets.
  std::int64_t default_value = -1;
  /// The column of the words, from 0; by default a word is a whole line.
  std::optional<std::size_t> key_column_index{};
  /// The column of the ids; by default they count the lines from 0.
  std::optional<std::size_t> value_column_index{};
  char delimiter = '\t';
};

/// The keyword arguments of `index_to_string_table_from_tensor`.
struct IndexToStringOptions {
  /// The word of an unknown id.
  std::string default_value = "UNK";
};

/// The keyword arguments of `index_to_string_table_from_file`.
struct IndexToStringFileOptions {
  /// If given, only so many lines are read.
  std::optional<std::size_t> vocab_size{};
  /// The word of an unknown id.
  std::string default_value = "UNK";
  /// The column of the ids, from 0; by default they count the lines from 0.
  std::optional<std::size_t> key_column_index{};
  /// The column of the words; by default a word is a whole line.
  std::optional<std::size_t> value_column_index{};
  char delimiter = '\t';
};

/// A table from each word or number of a vocabulary to its position.
template <Key K = std::string>
StaticHashTable<K, std::int64_t> index_table_from_tensor(const std::vector<K>& vocabulary_list,
                                                         const IndexTableOptions& options = {}) {
  return {vocabulary_list, detail::positions_up_to(vocabulary_list.size()), options.default_value,
          options.num_oov_buckets};
}

/// A table from each position in a vocabulary to its word.
inline IndexToStringTable index_to_string_table_from_tensor(const std::vector<std::string>& vocabulary_list,
                                                            const IndexToStringOptions& options = {}) {
  return {detail::positions_up_to(vocabulary_list.size()), vocabulary_list, options.default_value};
}

/// A table from each line of a text file to its number, from 0. The file is read at once.
inline IndexTable index_table_from_file(const Path& vocabulary_file, const IndexFileOptions& options = {}) {
  const detail::VocabularyFile file(vocabulary_file, options.vocab_size, options.delimiter);
  const std::vector<std::string> words = file.words(options.key_column_index);
  const std::vector<std::int64_t> ids = file.ids(options.value_column_index);
  return detail::with_place(vocabulary_file,
                            [&] { return IndexTable(words, ids, options.default_value, options.num_oov_buckets); });
}

/// A table from the number of each line of a text file, from 0, to the line. The file is read at once.
inline IndexToStringTable index_to_string_table_from_file(const Path& vocabulary_file,
                                                          const IndexToStringFileOptions& options = {}) {
  const detail::VocabularyFile file(vocabulary_file, options.vocab_size, options.delimiter);
  const std::vector<std::int64_t> ids = file.ids(options.key_column_index);
  const std::vector<std::string> words = file.words(options.value_column_index);
  return detail::with_place(vocabulary_file, [&] { return IndexToStringTable(ids, words, options.default_value); });
}

}  // namespace lookup
}  // namespace weft
