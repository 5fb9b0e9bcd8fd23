#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "weft/io/any_array.hpp"

// How named arrays move from PyTorch's side to weft's, or back.
namespace weft::detail {

/// Arrays that are read only when they are taken, so that a file's unused ones take no memory.
class ArraySource {
 public:
  struct Entry {
    std::function<io::AnyArray()> read;
    /// Whether a conversion made it up, as the bias of a cell that has none in PyTorch. Nothing need use such an array.
    bool is_made_up = false;
  };

  ArraySource() = default;
  explicit ArraySource(io::NamedArrays arrays) {
    for (auto& [name, array] : arrays) add(name, held(std::move(array)));
  }

  static Entry held(io::AnyArray array, bool is_made_up = false) {
    return {[kept = std::make_shared<io::AnyArray>(std::move(array))] { return std::move(*kept); }, is_made_up};
  }

  void add(const std::string& name, Entry entry) {
    if (!entries_.emplace(name, std::move(entry)).second) fail("two tensors become '", name, "'");
  }

  /// Adds all of `other`, with `prefix` before their names.
  void merge(ArraySource other, const std::string& prefix = {}) {
    for (auto& [name, entry] : other.entries_) add(prefix + name, std::move(entry));
  }

  /// Takes out those whose names are chosen, and drops the first `skipped` characters of these names.
  template <class Predicate> ArraySource extract_if(const Predicate& is_chosen, std::size_t skipped = 0) {
    ArraySource chosen;
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      if (!is_chosen(entry->first)) {
        ++entry;
        continue;
      }
      chosen.add(entry->first.substr(skipped), std::move(entry->second));
      entry = entries_.erase(entry);
    }
    return chosen;
  }

  bool has(const std::string& name) const { return entries_.contains(name); }
  bool is_made_up(const std::string& name) const { return entries_.at(name).is_made_up; }

  /// Those that have not been taken.
  std::set<std::string> names() const {
    std::set<std::string> all;
    for (const auto& entry : entries_) all.insert(entry.first);
    return all;
  }

  io::AnyArray take(const std::string& name) {
    const auto found = entries_.extract(name);
    if (!found)
      fail<NotFoundError>("there is no tensor '", name, "' to convert; those left are [", comma_separated(names()),
                          "]");
    return found.mapped().read();
  }

  io::NamedArrays take_all() {
    io::NamedArrays arrays;
    for (const std::string& name : names()) arrays.emplace(name, take(name));
    return arrays;
  }

 private:
  std::map<std::string, Entry> entries_;
};

/// The start of the names of a module's tensors, and of a variable scope's.
struct LayerPrefixes {
  LayerPrefixes(const std::string& its_module, const std::string& its_scope)
      : module(its_module.empty() ? "" : its_module + '.'), scope(its_scope.empty() ? "" : its_scope + '/') {}

  const std::string& of_source(bool is_to_torch) const { return is_to_torch ? scope : module; }

  std::string module, scope;
};

/// Moves one layer's arrays from one set to another.
class LayerTransfer {
 public:
  LayerTransfer(ArraySource& from, ArraySource& to, const LayerPrefixes& prefixes, bool is_to_torch)
      : to_torch(is_to_torch),
        from_(from),
        to_(to),
        from_prefix_(prefixes.of_source(to_torch)),
        to_prefix_(prefixes.of_source(!to_torch)) {}

  bool has(const std::string& name) const { return from_.has(from_prefix_ + name); }

  /// An array of any dtype and shape.
  io::AnyArray take_any(const std::string& name) { return from_.take(last_ = from_prefix_ + name); }

  /// An array that must fit `shape`, and have the dtype of the layer's others.
  io::AnyArray take(const std::string& name, const Shape& shape = Shape::unknown()) {
    io::AnyArray array = take_any(name);
    require(array.shape().is_compatible_with(shape), concat("of shape ", shape), array);
    require(array.dtype() == dtype_.value_or(array.dtype()) && array.dtype() != DType::string,
            "numbers of the layer's dtype", array);
    dtype_ = array.dtype();
    return array;
  }

  /// For a bias that the layer may lack, once another of its arrays has been taken.
  io::AnyArray take_or_zeros(const std::string& name, const Shape& shape) {
    return has(name) ? take(name, shape) : io::AnyArray(*dtype_, shape);
  }

  void put(const std::string& name, io::AnyArray array, bool is_made_up = false) {
    to_.add(to_prefix_ + name, ArraySource::held(std::move(array), is_made_up));
  }

  /// Moves an array unchanged, if it is there.
  void pass(const std::string& torch_name, const std::string& name) {
    if (has(to_torch ? name : torch_name)) put(to_torch ? torch_name : name, take(to_torch ? name : torch_name));
  }

  /// Checks the array that was taken last.
  void require(bool condition, const std::string& wanted, const io::AnyArray& array) const {
    if (condition) return;
    fail("tensor '", last_, "' must be ", wanted, ", but is ", to_string(array.dtype()), " of shape ", array.shape());
  }

  /// Throws, and says why the tensor `name` cannot be converted.
  template <class Kind = InvalidArgumentError>
  [[noreturn]] void refuse(const std::string& name, const char* why) const {
    fail<Kind>("cannot convert '", from_prefix_, name, "': ", why);
  }

  const bool to_torch;

 private:
  ArraySource &from_, &to_;
  std::string from_prefix_, to_prefix_, last_;
  std::optional<DType> dtype_;
};

}  // namespace weft::detail
