// The growing array of the code that every program compiles. Each kind of std::vector costs the compiler some eighty
// functions, whereas all kinds of List share theirs. Public functions take and give std::vector.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/config.hpp"
#include "weft/core/hints.hpp"

namespace weft::detail {

template <class Iterator>
concept Dereferenceable = requires(Iterator iterator) { *iterator; };

/// How a list handles its elements. A null function stands for copying the bytes, or for doing nothing.
struct ElementKind {
  std::size_t bytes;
  /// Moves an element to raw memory, and destroys it where it was.
  void (*relocate)(void* from, void* to) noexcept;
  void (*destroy)(void* element) noexcept;
};

/// All of a `List` that does not depend on the type of its elements.
class UntypedList {
 public:
  UntypedList() = default;
  UntypedList(UntypedList&& other) noexcept : data_(other.data_), size_(other.size_) {
    other.data_ = nullptr;
    other.size_ = 0;
  }
  UntypedList& operator=(UntypedList&& other) noexcept;
  ~UntypedList() { release(data_, size_); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::size_t capacity() const;

  // These keep the memory, so that filling the list again allocates nothing.
  void clear() noexcept { erase_at(0, size_); }
  void pop_back() noexcept { erase_at(size_ - 1, 1); }

 protected:
  /// Throws std::out_of_range if no element has this position.
  std::size_t checked(std::size_t position) const;
  /// Makes room for so many more elements, and gives the address of the first.
  void* room_for(std::size_t more, const ElementKind& kind);
  /// Adds so many elements before `position`, which the caller must construct at once, and gives their address.
  void* open_gap(std::size_t position, std::size_t count, const ElementKind& kind);
  /// Moves all elements of `other` to before `position`.
  void splice(std::size_t position, UntypedList&& other);
  void erase_at(std::size_t position, std::size_t count) noexcept;

  /// A `Header` stands before the elements.
  void* data_ = nullptr;
  std::size_t size_ = 0;

 private:
  struct Header;
  static void release(void* data, std::size_t size) noexcept;
};

/// The part of std::vector's interface that weft uses, with pointers for iterators. `List<bool>` holds real bools.
template <class T> class List : public UntypedList {
 public:
  using value_type = T;

  List() = default;
  explicit List(std::size_t count) { resize(count); }
  List(std::size_t count, const T& value) { resize(count, value); }
  List(std::initializer_list<T> values) { append(values.begin(), values.end()); }
  template <Dereferenceable Iterator> List(Iterator first, Iterator last) { append(first, last); }
  template <class Allocator> explicit List(const std::vector<T, Allocator>& values) {
    append(values.begin(), values.end());
  }

  List(const List& other) : UntypedList() { append(other.begin(), other.end()); }
  List(List&&) noexcept = default;
  List& operator=(const List& other) {
    if (this == &other) return *this;
    clear();
    append(other.begin(), other.end());
    return *this;
  }
  List& operator=(List&&) noexcept = default;
  ~List() = default;

  T* data() { return static_cast<T*>(data_); }
  const T* data() const { return static_cast<const T*>(data_); }
  T* begin() { return static_cast<T*>(data_); }
  const T* begin() const { return static_cast<const T*>(data_); }
  T* end() { return static_cast<T*>(data_) + size_; }
  const T* end() const { return static_cast<const T*>(data_) + size_; }
  T& operator[](std::size_t i) { return static_cast<T*>(data_)[i]; }
  const T& operator[](std::size_t i) const { return static_cast<const T*>(data_)[i]; }
  T& at(std::size_t i) { return (*this)[checked(i)]; }
  const T& at(std::size_t i) const { return (*this)[checked(i)]; }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  const T& back() const { return (*this)[size_ - 1]; }

  void reserve(std::size_t count) {
    if (count > size_) room_for(count - size_, kind);
  }

  /// It copies first, since the value may be an element.
  WEFT_NEVER_INLINE void push_back(const T& value) { push_back(T(value)); }
  WEFT_NEVER_INLINE void push_back(T&& value) {
    ::new (room_for(1, kind)) T(std::move(value));
    ++size_;
  }
  template <class... Arguments> WEFT_NEVER_INLINE T& emplace_back(Arguments&&... arguments) {
    T value(std::forward<Arguments>(arguments)...);
    push_back(std::move(value));
    return back();
  }

  WEFT_NEVER_INLINE void resize(std::size_t count) {
    for (make_way_for(count); size_ < count; ++size_) ::new (static_cast<void*>(end())) T();
  }
  WEFT_NEVER_INLINE void resize(std::size_t count, T value) {
    for (make_way_for(count); size_ < count; ++size_) ::new (static_cast<void*>(end())) T(value);
  }
  void assign(std::size_t count, T value) {
    clear();
    resize(count, std::move(value));
  }

  T* insert(const T* before, T value) { return ::new (open_gap(position_of(before), 1, kind)) T(std::move(value)); }
  void insert(const T* before, List values) { splice(position_of(before), std::move(values)); }
  template <Dereferenceable Iterator> void insert(const T* before, Iterator first, Iterator last) {
    insert(before, List(first, last));
  }

  void erase(const T* first, const T* last) noexcept {
    erase_at(position_of(first), static_cast<std::size_t>(last - first));
  }
  void erase(const T* element) noexcept { erase(element, element + 1); }

  // Unlike the standard algorithms, these are one function each, and are not unrolled.
  template <class Predicate> bool any_of(const Predicate& predicate) const { return index_where(predicate) != size_; }
  template <class Predicate> bool none_of(const Predicate& predicate) const { return index_where(predicate) == size_; }
  bool contains(const T& value) const { return index_of(value) != size_; }
  /// The position of the first element for which the predicate holds, or else the size.
  template <class Predicate> std::size_t index_where(const Predicate& predicate) const {
    std::size_t i = 0;
    while (i < size_ && !predicate((*this)[i])) ++i;
    return i;
  }
  std::size_t index_of(const T& value) const {
    return index_where([&](const T& element) { return element == value; });
  }

  /// Makes an element the first, and keeps the order of the others.
  void move_to_front(std::size_t position) {
    if (position == 0) return;
    T moved = std::move((*this)[position]);
    erase_at(position, 1);
    insert(begin(), std::move(moved));
  }

  /// Erases the elements for which the predicate holds, and counts them. The others keep their order.
  template <class Predicate> std::size_t remove_if(const Predicate& predicate) {
    const std::size_t before = size_;
    T* kept = begin();
    for (T& element : *this) {
      if (predicate(std::as_const(element))) continue;
      if (kept != &element) *kept = std::move(element);
      ++kept;
    }
    erase(kept, end());
    return before - size_;
  }
  std::size_t remove(T value) {
    return remove_if([&](const T& element) { return element == value; });
  }

  friend bool operator==(const List& a, const List& b) {
    if (a.size_ != b.size_) return false;
    for (std::size_t i = 0; i < a.size_; ++i) {
      if (!(a[i] == b[i])) return false;
    }
    return true;
  }

 private:
  static void relocate(void* from, void* to) noexcept {
    ::new (to) T(std::move(*static_cast<T*>(from)));
    static_cast<T*>(from)->~T();
  }
  static void destroy(void* element) noexcept { static_cast<T*>(element)->~T(); }
  static constexpr ElementKind kind_of_elements() {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    static_assert(noexcept(T(std::declval<T>())), "a list cannot undo a move that throws");
    if constexpr (std::is_trivially_copyable_v<T>) {
      return {sizeof(T), nullptr, nullptr};
    } else {
      return {sizeof(T), &relocate, &destroy};
    }
  }
  static const ElementKind kind;

  std::size_t position_of(const T* element) const { return static_cast<std::size_t>(element - begin()); }

  void make_way_for(std::size_t count) {
    if (count < size_) erase_at(count, size_ - count);
    reserve(count);
  }

  template <class Iterator> WEFT_NEVER_INLINE void append(Iterator first, Iterator last) {
    if constexpr (requires { last - first; }) reserve(size_ + static_cast<std::size_t>(last - first));
    for (; first != last; ++first, ++size_) ::new (room_for(1, kind)) T(*first);
  }
};

template <class T> constinit const ElementKind List<T>::kind = kind_of_elements();

template <class T> std::vector<T> to_vector(const List<T>& list) { return std::vector<T>(list.begin(), list.end()); }

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/core/list.ipp"
#endif
