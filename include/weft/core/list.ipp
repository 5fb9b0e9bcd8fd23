#pragma once

#include <cstddef>
#include <cstring>
#include <limits>
#include <new>
#include <stdexcept>
#include <utility>

#include "weft/core/config.hpp"
#include "weft/core/hints.hpp"
#include "weft/core/list.hpp"

namespace weft::detail {

struct alignas(std::max_align_t) UntypedList::Header {
  static Header& of(void* data) { return static_cast<Header*>(data)[-1]; }

  void* element(std::size_t i) { return reinterpret_cast<char*>(this + 1) + i * kind->bytes; }

  /// The two runs of elements may overlap.
  WEFT_NEVER_INLINE void relocate(std::size_t from, std::size_t count, Header& target, std::size_t to) noexcept {
    if (kind->relocate == nullptr) {
      std::memmove(target.element(to), element(from), count * kind->bytes);
      return;
    }
    for (std::size_t done = 0; done < count; ++done) {
      const std::size_t i = to < from ? done : count - 1 - done;
      kind->relocate(element(from + i), target.element(to + i));
    }
  }

  void destroy(std::size_t first, std::size_t count) noexcept {
    for (std::size_t i = 0; kind->destroy != nullptr && i < count; ++i) kind->destroy(element(first + i));
  }

  const ElementKind* kind;
  std::size_t capacity;
};

WEFT_NEVER_INLINE WEFT_INLINE void UntypedList::release(void* data, std::size_t size) noexcept {
  if (data == nullptr) return;
  Header::of(data).destroy(0, size);
  ::operator delete(&Header::of(data));
}

WEFT_NEVER_INLINE WEFT_INLINE UntypedList& UntypedList::operator=(UntypedList&& other) noexcept {
  UntypedList taken(std::move(other));  // first, since one of this list's elements may own it
  std::swap(data_, taken.data_);
  std::swap(size_, taken.size_);
  return *this;
}

WEFT_NEVER_INLINE WEFT_INLINE std::size_t UntypedList::checked(std::size_t position) const {
  if (position >= size_) throw std::out_of_range("weft: a list has no element at this position");
  return position;
}

WEFT_INLINE std::size_t UntypedList::capacity() const { return data_ == nullptr ? 0 : Header::of(data_).capacity; }

WEFT_NEVER_INLINE WEFT_INLINE void* UntypedList::room_for(std::size_t more, const ElementKind& kind) {
  if (more > capacity() - size_) {
    // The limit keeps the count of bytes from overflowing.
    if (more > std::numeric_limits<std::ptrdiff_t>::max() / 2 / kind.bytes) throw std::bad_array_new_length();
    const std::size_t count = size_ + (more > size_ ? more : size_);
    auto* grown = ::new (::operator new(sizeof(Header) + count * kind.bytes)) Header{&kind, count};
    if (data_ != nullptr) Header::of(data_).relocate(0, size_, *grown, 0);
    release(data_, 0);
    data_ = grown->element(0);
  }
  return static_cast<char*>(data_) + size_ * kind.bytes;
}

WEFT_NEVER_INLINE WEFT_INLINE void* UntypedList::open_gap(std::size_t position, std::size_t count,
                                                          const ElementKind& kind) {
  room_for(count, kind);
  Header& own = Header::of(data_);
  own.relocate(position, size_ - position, own, position + count);
  size_ += count;
  return own.element(position);
}

WEFT_NEVER_INLINE WEFT_INLINE void UntypedList::splice(std::size_t position, UntypedList&& other) {
  if (other.empty()) return;
  Header& source = Header::of(other.data_);
  open_gap(position, other.size_, *source.kind);
  source.relocate(0, std::exchange(other.size_, 0), Header::of(data_), position);
}

WEFT_NEVER_INLINE WEFT_INLINE void UntypedList::erase_at(std::size_t position, std::size_t count) noexcept {
  if (count == 0) return;
  Header& own = Header::of(data_);
  own.destroy(position, count);
  size_ -= count;
  own.relocate(position + count, size_ - position, own, position);
}

}  // namespace weft::detail
