#pragma once

#include <cstddef>
#include <iterator>
#include <optional>
#include <tuple>
#include <utility>

#include "weft/data/iterator_ops.hpp"
#include "weft/data/values.hpp"

namespace weft::detail {

/// A pass over a dataset as a C++ input iterator.
template <class... Cs> class LoopIterator {
 public:
  using value_type = decltype(untupled(std::declval<std::tuple<data::Value<Cs>...>>()));
  using difference_type = std::ptrdiff_t;

  explicit LoopIterator(const Stage& dataset) {
    require_no_tensors(dataset, "a range-for");
    cursor_ = dataset.open_next_loop();
    ++*this;
  }

  value_type& operator*() const { return *value_; }
  bool operator==(std::default_sentinel_t /*end*/) const { return !value_; }

  LoopIterator& operator++() {
    const Next element = cursor_->next();
    value_.reset();
    if (element) value_.emplace(untupled(values_of<Cs...>(*element)));
    return *this;
  }
  void operator++(int) { ++*this; }

 private:
  CursorPtr cursor_;
  mutable std::optional<value_type> value_;
};

}  // namespace weft::detail
