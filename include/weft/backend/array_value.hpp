#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>
#include <utility>

#include "weft/backend/arena.hpp"
#include "weft/core/dtype.hpp"
#include "weft/core/shape_rules.hpp"

// An array of tensors, as kernels see it. An element of a variant tensor points to one, or is null for an array with no
// elements, which is also the zero gradient. An array never changes, so ops on it are pure and a loop's gradient can
// look at any step's. A write makes a new one that shares all but one path of a tree with the old one. All of them lie
// in the arena until the run ends.
namespace weft::detail {

struct ArrayElement {
  const Shape* shape;
  const std::byte* data;
};

inline constexpr Shape any_shape = Shape::unknown();

struct ArrayValue {
  static constexpr unsigned bits_per_level = 3;

  /// Its children are branches, or at the lowest level elements, and are null where nothing has been written.
  struct Branch {
    /// The array for which it was made, whose editor may still change it.
    const ArrayValue* maker;
    std::array<const void*, 1U << bits_per_level> children;
  };

  static std::size_t child_for(Dim index, unsigned level) {
    return (static_cast<std::size_t>(index) >> (bits_per_level * (level - 1))) % (1U << bits_per_level);
  }

  bool has_room_for(Dim index) const { return (static_cast<std::size_t>(index) >> (bits_per_level * levels)) == 0; }

  /// The element at an index, or null.
  const ArrayElement* find(Dim index) const {
    const void* node = has_room_for(index) ? root : nullptr;
    for (unsigned level = levels; level > 0 && node != nullptr; --level)
      node = static_cast<const Branch*>(node)->children[child_for(index, level)];
    return static_cast<const ArrayElement*>(node);
  }

  DType dtype{};
  bool dynamic_size = true;
  /// Whether the first write fixes `element_shape`.
  bool infer_shape = false;
  unsigned levels = 0;
  Dim size = 0;
  const Shape* element_shape = &any_shape;
  const void* root = nullptr;
};

using Variant = const ArrayValue*;

inline const ArrayValue& array_in(Variant variant) {
  static constexpr ArrayValue empty{};
  return variant != nullptr ? *variant : empty;
}

/// Makes a new array from an old one.
class ArrayEditor {
 public:
  ArrayEditor(const ArrayValue& from, Arena& arena) : arena_(arena), array_(make(from)) {}

  ArrayValue& array() const { return *array_; }

  /// Memory that lasts as long as the run. Small pieces share a block, since the arena keeps a record for each.
  std::byte* allocate(std::size_t bytes) {
    bytes = round_up(bytes, alignof(ArrayValue));
    if (bytes > first_block_bytes / 2) return arena_.allocate(bytes).data;
    if (bytes > free_bytes_) {
      free_bytes_ = std::exchange(next_block_bytes_, std::min(2 * next_block_bytes_, most_block_bytes));
      free_ = arena_.allocate(free_bytes_).data;
    }
    free_bytes_ -= bytes;
    return std::exchange(free_, free_ + bytes);
  }

  template <class Value> Value* make(const Value& value) { return new (allocate(sizeof(Value))) Value(value); }

  /// Puts an element, or with null none, at an index.
  void set(Dim index, const ArrayElement* element) {
    for (; !array_->has_room_for(index); ++array_->levels) array_->root = raised(array_->root);
    const void** node = &array_->root;
    for (unsigned level = array_->levels; level > 0; --level) {
      Branch* const branch = own(static_cast<const Branch*>(*node));
      *node = branch;
      node = &branch->children[ArrayValue::child_for(index, level)];
    }
    *node = element;
    array_->size = std::max(array_->size, index + 1);
  }

  /// Adds a floating element to the one at an index, if there is one.
  void add(Dim index, const ArrayElement* element) {
    set(index, static_cast<const ArrayElement*>(sum(array_->find(index), element, 0)));
  }

  /// Adds another array's elements, in a time that depends only on what both trees have.
  void add(const ArrayValue& other) {
    for (; array_->levels < other.levels; ++array_->levels) array_->root = raised(array_->root);
    const void* root = other.root;
    for (unsigned levels = other.levels; levels < array_->levels; ++levels) root = raised(root);
    array_->root = sum(array_->root, root, array_->levels);
    array_->size = std::max(array_->size, other.size);
  }

 private:
  using Branch = ArrayValue::Branch;

  /// The first block holds all that one write to an array of some thousand elements makes.
  static constexpr std::size_t first_block_bytes = 512, most_block_bytes = 65536;

  /// The same tree with one more level.
  const void* raised(const void* root) { return root == nullptr ? nullptr : make(Branch{array_, {root}}); }

  /// A branch that may be changed, with the children of `branch`, which may be null.
  Branch* own(const Branch* branch) {
    if (branch == nullptr) return make(Branch{array_, {}});
    return branch->maker == array_ ? const_cast<Branch*>(branch) : make(Branch{array_, branch->children});
  }

  const void* sum(const void* a, const void* b, unsigned level) {
    if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
    if (level == 0) return sum(*static_cast<const ArrayElement*>(a), *static_cast<const ArrayElement*>(b));
    Branch* const branch = own(static_cast<const Branch*>(a));
    for (std::size_t i = 0; i < branch->children.size(); ++i)
      branch->children[i] = sum(branch->children[i], static_cast<const Branch*>(b)->children[i], level - 1);
    return branch;
  }

  const ArrayElement* sum(const ArrayElement& a, const ArrayElement& b) {
    if (*a.shape != *b.shape) fail("an element has gradients of shapes ", *a.shape, " and ", *b.shape);
    const std::size_t count = count_of(*a.shape);
    std::byte* const data = allocate(count * size_of(array_->dtype));
    visit_dtype(array_->dtype, floating_dtypes, [&]<class T>(T /*zero*/) {
      for (std::size_t i = 0; i < count; ++i)
        reinterpret_cast<T*>(data)[i] = reinterpret_cast<const T*>(a.data)[i] + reinterpret_cast<const T*>(b.data)[i];
    });
    return make(ArrayElement{a.shape, data});
  }

  Arena& arena_;
  std::byte* free_ = nullptr;
  std::size_t free_bytes_ = 0, next_block_bytes_ = first_block_bytes;
  ArrayValue* array_;
};

}  // namespace weft::detail
