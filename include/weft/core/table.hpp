#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft/core/hints.hpp"
#include "weft/core/list.hpp"

// Hash tables for the code that every program compiles. Each kind of std::unordered_map costs the compiler over a
// hundred functions; these share one index, and keep their entries in lists. Entries cannot be removed.
namespace weft::detail {

/// Numbers distinct words in the order in which they were added.
class WordIndex {
 public:
  static constexpr std::size_t absent = ~std::size_t{0};

  std::size_t find(std::uint64_t word) const { return size_ == 0 ? absent : cells_[cell_of(word) + 1] - 1; }

  /// Whether the word is new.
  WEFT_NEVER_INLINE bool add(std::uint64_t word) {
    if (4 * size_ >= cells_.size()) grow();
    const std::size_t cell = cell_of(word);
    if (cells_[cell + 1] != 0) return false;
    cells_[cell] = word;
    cells_[cell + 1] = ++size_;
    return true;
  }

 private:
  WEFT_NEVER_INLINE std::size_t cell_of(std::uint64_t word) const {
    const std::size_t mask = cells_.size() - 2;
    std::size_t cell = (word * 0x9E3779B97F4A7C15U >> 32U) & mask;
    while (cells_[cell + 1] != 0 && cells_[cell] != word) cell = (cell + 2) & mask;
    return cell;
  }

  void grow() {
    List<std::uint64_t> old(size_ == 0 ? 16 : 2 * cells_.size());
    std::swap(old, cells_);
    for (std::size_t from = 0; from < old.size(); from += 2) {
      if (old[from + 1] == 0) continue;
      const std::size_t to = cell_of(old[from]);
      cells_[to] = old[from];
      cells_[to + 1] = old[from + 1];
    }
  }

  /// Pairs of a word and its number plus 1, of which at most half are in use.
  List<std::uint64_t> cells_;
  std::size_t size_ = 0;
};

/// A set of pointers or integers, numbered in the order in which they were added.
template <class Key> class Set {
 public:
  using Lookup = Key;

  Set() = default;
  explicit Set(const List<Key>& keys) { add_all(keys); }

  std::size_t position(Key key) const { return index_.find(word_of(key)); }
  bool contains(Key key) const { return position(key) != WordIndex::absent; }
  /// Whether the key is new.
  bool add(Key key) { return index_.add(word_of(key)); }
  void add_all(const List<Key>& keys) {
    for (const Key key : keys) add(key);
  }

 private:
  static std::uint64_t word_of(Key key) {
    if constexpr (std::is_pointer_v<Key>) {
      return reinterpret_cast<std::uintptr_t>(key);
    } else {
      return static_cast<std::uint64_t>(key);
    }
  }

  WordIndex index_;
};

template <> class Set<std::string> {
 public:
  using Lookup = std::string_view;

  std::size_t position(std::string_view key) const { return index_.find(word_of(key)); }
  bool add(std::string_view key) {
    const std::uint64_t word = word_of(key);
    if (index_.find(word) != WordIndex::absent) return false;
    keys_.emplace_back(key);
    return index_.add(word);
  }

 private:
  /// The key's hash, or the first word after it that no other key has.
  WEFT_NEVER_INLINE std::uint64_t word_of(std::string_view key) const {
    for (std::uint64_t word = std::hash<std::string_view>{}(key);; ++word) {
      const std::size_t found = index_.find(word);
      if (found == WordIndex::absent || keys_[found] == key) return word;
    }
  }

  WordIndex index_;
  List<std::string> keys_;
};

/// A value for each of some pointers, integers or strings. Adding one may move the others.
template <class Key, class Value, class Keys = Set<Key>> class Table {
 public:
  using Lookup = typename Set<Key>::Lookup;

  bool empty() const { return values_.empty(); }
  void reserve(std::size_t count) { values_.reserve(count); }
  bool contains(Lookup key) const { return keys_.position(key) != WordIndex::absent; }

  /// The key's value, or `otherwise`.
  Value get(Lookup key, const Value& otherwise = {}) const {
    const Value* value = find(key);
    return value == nullptr ? otherwise : *value;
  }
  /// The key's value, or null.
  const Value* find(Lookup key) const {
    const std::size_t position = keys_.position(key);
    return position == WordIndex::absent ? nullptr : &values_[position];
  }
  const Value& at(Lookup key) const { return values_.at(keys_.position(key)); }

  /// Whether the key is new; otherwise it keeps its value.
  WEFT_NEVER_INLINE bool add(Lookup key, const Value& value) {
    if (contains(key)) return false;
    values_.push_back(value);
    return keys_.add(key);
  }
  WEFT_NEVER_INLINE Value& operator[](Lookup key) {
    const std::size_t position = keys_.position(key);
    if (position != WordIndex::absent) return values_[position];
    add(key, Value{});
    return values_.back();
  }

 private:
  Keys keys_;
  List<Value> values_;
};

}  // namespace weft::detail
