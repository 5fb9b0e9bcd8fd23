#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "weft/core/ownership.hpp"
#include "weft/core/table.hpp"
#include "weft/graph/op.hpp"
#include "weft/system/buffer.hpp"

namespace weft::detail {

/// A value that follows from constants and variables alone, such as a packed filter.
struct DerivedValue {
  static constexpr std::uint64_t never = ~std::uint64_t{0};

  Buffer memory;
  /// The newest version among the variables that it was computed from.
  std::uint64_t version = never;
};

/// A session's derived values. Programs that compute a value in the same way share it, and the last one frees it.
class DerivedValues {
 public:
  /// How a value is computed: the numbers of its op and operands, and their shapes.
  using Recipe = List<std::size_t>;

  /// Equal ops have one number.
  std::size_t number_of(const OpPtr& op) {
    std::size_t number = op->hash();
    while (!ops_.add(number, op) && !ops_.at(number)->equals(*op)) ++number;
    return number;
  }

  /// Equal recipes have one number.
  std::size_t number_of(const Recipe& recipe) {
    const std::string_view bytes(reinterpret_cast<const char*>(recipe.data()), recipe.size() * sizeof(std::size_t));
    if (recipes_.add(bytes)) values_.emplace_back();
    return recipes_.position(bytes);
  }

  /// The DerivedValue of a recipe.
  std::shared_ptr<void> share(std::size_t recipe, std::size_t bytes) {
    std::shared_ptr<void> value = values_[recipe].lock();
    if (!value) values_[recipe] = value = share_untyped(new DerivedValue{Buffer(bytes)});
    return value;
  }

  /// Guards this and the values' versions. A value is computed under it, and read without it: it cannot get out of date
  /// while a run holds the variables.
  std::mutex mutex;

 private:
  Table<std::size_t, OpPtr> ops_;
  Set<std::string> recipes_;
  List<std::weak_ptr<void>> values_;
};

}  // namespace weft::detail
