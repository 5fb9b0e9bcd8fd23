#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/data/hash_buckets.hpp"
#include "weft/io/any_array.hpp"
#include "weft/ops/index_input.hpp"

// What is behind a lookup table, for any dtypes.
namespace weft::detail {

/// A map that never changes once it is made, so that any threads and graphs can share it.
class HashTable {
 public:
  /// `keys` are strings or int64. With `buckets`, the values are int64, and a missing key gets the number of entries
  /// plus its bucket in place of the `fallback`.
  HashTable(io::AnyArray keys, io::AnyArray values, io::AnyArray fallback, std::int64_t buckets = 0)
      : keys_(std::move(keys)), values_(std::move(values)), fallback_(std::move(fallback)), buckets_{buckets} {
    if (keys_.shape().rank() != 1 || keys_.shape() != values_.shape())
      fail("a table needs vectors of equally many keys and values, not shapes ", keys_.shape(), " and ",
           values_.shape());
    if (buckets < 0 || buckets > std::numeric_limits<std::int64_t>::max() - keys_.shape()[0])
      fail("num_oov_buckets cannot be ", buckets);
    positions_.reserve(keys_.size());
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const std::size_t first = positions_.emplace(bytes_at(keys_, i), i).first->second;
      if (bytes_at(values_, first) == bytes_at(values_, i)) continue;
      fail("the key ",
           keys_.dtype() == DType::string ? concat("'", bytes_at(keys_, i), "'")
                                          : concat(keys_.values<std::int64_t>()[i]),
           " has different values in entries ", first + 1, " and ", i + 1);
    }
  }
  // The map views the keys' memory.
  HashTable(const HashTable&) = delete;
  HashTable& operator=(const HashTable&) = delete;
  ~HashTable() = default;

  DType dtype() const { return values_.dtype(); }
  std::int64_t size() const { return std::ssize(positions_) + buckets_.num_buckets; }

  /// Writes a key's value as an element of a tensor. A string stays the table's own.
  void find(std::string_view key, void* result) const {
    if (!write_if_known(key, result)) write_missing(key, result);
  }

  void find(std::int64_t key, void* result) const {
    if (write_if_known({reinterpret_cast<const char*>(&key), sizeof key}, result)) return;
    // As in TensorFlow, the bucket of a number is that of its decimal text.
    std::array<char, 20> digits{};
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), key).ptr;
    write_missing({digits.data(), static_cast<std::size_t>(end - digits.data())}, result);
  }

 private:
  static std::string_view bytes_at(const io::AnyArray& array, std::size_t i) {
    if (array.dtype() == DType::string) return array.values<std::string>()[i];
    const std::size_t size = size_of(array.dtype());
    return view_of(array.bytes().subspan(i * size, size));
  }

  static void write(const io::AnyArray& array, std::size_t i, void* result) {
    if (array.dtype() == DType::string) {
      *static_cast<Text*>(result) = {&array.values<std::string>()[i]};
    } else {
      const std::string_view bytes = bytes_at(array, i);
      copy_bytes(result, bytes.data(), bytes.size());
    }
  }

  bool write_if_known(std::string_view key, void* result) const {
    const auto found = positions_.find(key);
    if (found != positions_.end()) write(values_, found->second, result);
    return found != positions_.end();
  }

  void write_missing(std::string_view text, void* result) const {
    if (buckets_.num_buckets == 0) return write(fallback_, 0, result);
    *static_cast<std::int64_t*>(result) = std::ssize(positions_) + buckets_.bucket_of(text);
  }

  io::AnyArray keys_, values_, fallback_;
  HashBuckets buckets_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

/// As a large constant does, it holds its data and equals only itself.
class TableLookupOp final : public Op {
 public:
  explicit TableLookupOp(std::shared_ptr<const HashTable> table)
      : Op("LookupTableFindV2", {table->dtype()}), table_(std::move(table)) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, count = count_of(binding.inputs[0]), size = size_of(dtypes[0]), numbers = IndexInput(binding, 0),
                 are_strings = binding.node.inputs[0]->dtype == DType::string](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i) {
        std::byte* result = frame.output<std::byte>() + i * size;
        are_strings ? table_->find(frame.input<Text>(0)[i].view(), result) : table_->find(numbers.at(frame, i), result);
      }
    }};
  }

 private:
  std::shared_ptr<const HashTable> table_;
};

}  // namespace weft::detail
