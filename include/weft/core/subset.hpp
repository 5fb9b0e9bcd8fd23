#pragma once

#include <concepts>
#include <utility>

namespace weft {

/// A list that picks some things, as a keyword argument. Only one that is left out stands for all of them: an empty
/// one, such as the result of a search for a mistyped name, picks nothing.
template <class List>
  requires requires(const List& list) { list.empty(); }
class Subset : public List {
 public:
  using List::List;
  /// Picks nothing.
  Subset() = default;
  /// Picks what is in `list`.
  template <class From = List>
    requires(std::convertible_to<From, List> && !std::same_as<From, Subset>)
  Subset(From list) : List(std::move(list)) {}

  /// What the argument is if it is left out.
  static Subset all() {
    Subset subset;
    subset.was_left_out_ = true;
    return subset;
  }

  /// Whether it was left out, and nothing has been added to it.
  bool is_all() const { return was_left_out_ && this->empty(); }

 private:
  bool was_left_out_ = false;
};

}  // namespace weft
